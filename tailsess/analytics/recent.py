"""The last sessions to close, kept as they were written and decoded only when someone looks."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import json

from tailsess.analytics.overview import Query, Record

SESSION_LINE = re.compile(rb'^\{"type":"session".*', re.MULTILINE)

_KEPT = 1000
_TAIL = 512 << 10
_NOT_SEARCHED = frozenset(("type", "id", "start", "end", "reason"))


class Recent:
    def __init__(self) -> None:
        self._lines: deque[bytes] = deque(maxlen=_KEPT)

    def note(self, records: bytes) -> None:
        self._lines.extend(SESSION_LINE.findall(records, max(0, len(records) - _TAIL)))

    def matching(self, query: Query) -> Iterator[Record]:
        """Newest first."""
        records = map(json.decode, reversed(self._lines))
        return islice((record for record in records if _keeps(query, record)), query.limit)


def _keeps(query: Query, record: Record) -> bool:
    if query.who != "all" and (record.get("bot") is None) != (query.who == "people"):
        return False
    texts = (value for name, value in record.items() if isinstance(value, str) and name not in _NOT_SEARCHED)
    return not query.search or any(query.search.lower() in text.lower() for text in texts)
