"""The columns of a list of sessions, for the stream and the dashboard alike."""

import time
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from tailsess.analytics.labels import text_of
from tailsess.tui.spelling import cells, counted, fit, pad

T = TypeVar("T")

ARROW = " → "


class Widths(NamedTuple):
    """In cells. A column of width 0 is left out."""

    time: int
    client: int
    duration: int
    pages: int
    requests: int
    route: int
    referrer: int
    software: int


class Layout:
    """Columns that add up to `width` at most. On a narrow terminal the less useful ones go."""

    def __init__(self, width: int, *, time: int = 8, requests: bool = True) -> None:
        self.gap = "  " if width >= 110 else " "
        gap, room = len(self.gap), width
        fixed = []
        for wanted in (time, min(max(width // 8, 15), 39), 6, 5, 4 if requests and width >= 110 else 0):
            fixed.append(wanted if wanted <= room else 0)
            room -= wanted + gap if wanted else 0
        software = min(max(room // 6, 9), 26) if room >= 22 else 0
        referrer = min(max(room // 4, 12), 40) if room >= 40 else 0
        route = room - sum(taken + gap for taken in (software, referrer) if taken)
        self.widths = Widths._make([*fixed, route if route >= 6 else 0, referrer, software])

    def kept(self, row: Iterable[T]) -> Iterable[T]:
        return compress(row, self.widths)

    def headings(self, first: str) -> str:
        titles = (first, "CLIENT", "LENGTH", "PAGES", "REQS", "ENTRY → EXIT", "REFERRER", "BROWSER")
        return self.gap.join(self.kept(map(pad, titles, self.widths))).rstrip()


def route(record: dict[str, Any], width: int) -> tuple[str, str, str]:
    """Entry, what goes dimly between, and exit: together `width` wide."""
    entry, exit_ = text_of(record, "entry"), text_of(record, "exit")
    if not entry and record.get("type") == "session":
        return "", pad(f"{counted(record['requests'], 'request')}, no page", width), ""
    if not exit_ or record.get("pages") == 1:
        return pad(entry, width), "", ""
    room = width - len(ARROW)
    first = fit(entry, max(room // 2, room - cells(fit(exit_, room))))
    return first, ARROW, pad(exit_, room - cells(first))


def short_address(address: str) -> str:
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.").removesuffix("/")


@lru_cache(maxsize=4096)
def local_time(stamp: str) -> tuple[str, str]:
    """An RFC 3339 time as the day and the time of day where the reader is."""
    try:
        moment = time.localtime(datetime.fromisoformat(stamp).timestamp())
    except ValueError:
        return "", ""
    return time.strftime("%a %d %b %Y, %Z", moment), time.strftime("%H:%M:%S", moment)
