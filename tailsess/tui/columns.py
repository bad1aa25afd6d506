"""What a record says in each column, for the stream and the dashboard alike."""

import time
from datetime import datetime
from functools import lru_cache
from typing import Any

Record = dict[str, Any]


def text_of(record: Record, name: str) -> str:
    """Rules can put any JSON value under any name."""
    value = record.get(name)
    return "" if value is None else str(value)


def client(record: Record) -> str:
    """The address; under another key, that key's first field; failing that, the visitor's hash."""
    if address := text_of(record, "ip"):
        return address
    if "visitor" not in record:
        return text_of(record, "session")[:12]
    names = list(record)
    for name in names[names.index("visitor") + 1 :]:
        if name == "start":
            break
        if name not in ("agent", "host") and (value := text_of(record, name)):
            return value
    return text_of(record, "visitor")[:12]


def route(record: Record) -> tuple[str, str]:
    """Entry and exit. The exit is empty when the visitor saw one page."""
    return text_of(record, "entry"), "" if record.get("pages") == 1 else text_of(record, "exit")


def referrer(record: Record) -> str:
    address = text_of(record, "referrer")
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.").removesuffix("/")


def software(record: Record) -> str:
    """The bot or the browser, with a question mark for a browser that behaves like a bot."""
    name = text_of(record, "bot") or text_of(record, "agent")
    return f"{name or 'bot'}?" if record.get("suspect") and not record.get("bot") else name


@lru_cache(maxsize=4096)
def local_time(stamp: str) -> tuple[str, str]:
    """An RFC 3339 time as the day and the time of day where the reader is."""
    try:
        moment = time.localtime(datetime.fromisoformat(stamp).timestamp())
    except ValueError:
        return "", ""
    return time.strftime("%a %d %b %Y, %Z", moment), time.strftime("%H:%M:%S", moment)
