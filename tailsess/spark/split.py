"""Parts a batch of requests among shards, so that all of a visitor's requests meet in one."""

# Compiled by mypyc.

from typing import Any

from librt.strings import BytesWriter
from mypy_extensions import i64
from xxhash import xxh3_64_intdigest

from tailsess.formats.batch import DIGESTED, Batch, Request, extract, span, without_query, write_row


class Share:
    """One shard's rows. Like `extract` it keeps no raw line, but it writes each key and text only once."""

    def __init__(self) -> None:
        self._data = BytesWriter()
        self._rows = BytesWriter()
        self._keys: dict[bytes, int] = {}
        self._spans: dict[bytes, int] = {}
        self._fields: list[dict[str, Any]] = []

    def add(self, request: Request) -> None:
        key = request.key()
        key_index = self._keys.get(key)
        if key_index is None:
            key_index = len(self._keys)
            self._keys[key] = key_index
        write_row(
            self._rows,
            request.time(),
            key_index,
            request.line_number() - 1,
            request.status(),
            request.flags() | DIGESTED,
            request.size(),
            self._place(request.path()),
            self._place(without_query(request.referrer())),
            self._place(request.agent()),
            request.digest(),
        )
        if request.batch.fields:
            self._fields.append(request.fields())

    def _place(self, text: bytes) -> i64:
        where = self._spans.get(text)
        if where is None:
            start: i64 = len(self._data)
            self._data.write(text)
            where = self._spans[text] = span(start, len(self._data))
        return where

    def pack(self) -> list[Any]:
        """As `unpack_requests` takes it."""
        return [self._data.getvalue(), self._rows.getvalue(), list(self._keys), self._fields]


def split(batch: Batch, order: list[int], shares: list[Share]) -> None:
    """Add the rows numbered in `order`, each to the share of its key."""
    share_of_key = [shares[xxh3_64_intdigest(key) % len(shares)] for key in batch.keys]
    request = Request(batch, 0)
    for index in order:
        request.index = index
        share_of_key[request.key_index()].add(request)


def set_aside(batch: Batch, horizon: i64, later: list[Request]) -> Batch:
    """The batch without its requests past `horizon`, which go to `later`."""
    if not [index for index in range(batch.count()) if batch.time(index) > horizon]:
        return batch
    requests = [Request(batch, index) for index in range(batch.count())]
    later.extend([request for request in requests if request.time() > horizon])
    return extract([request for request in requests if request.time() <= horizon])
