"""What a record says in each column, for the stream and the dashboard alike."""

import time
from datetime import datetime
from functools import lru_cache
from typing import Any

from tailsess.analytics.labels import text_of

Record = dict[str, Any]


def route(record: Record) -> tuple[str, str]:
    """Entry and exit. The exit is empty when the visitor saw one page."""
    return text_of(record, "entry"), "" if record.get("pages") == 1 else text_of(record, "exit")


def referrer(record: Record) -> str:
    address = text_of(record, "referrer")
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.").removesuffix("/")


@lru_cache(maxsize=4096)
def local_time(stamp: str) -> tuple[str, str]:
    """An RFC 3339 time as the day and the time of day where the reader is."""
    try:
        moment = time.localtime(datetime.fromisoformat(stamp).timestamp())
    except ValueError:
        return "", ""
    return time.strftime("%a %d %b %Y, %Z", moment), time.strftime("%H:%M:%S", moment)
