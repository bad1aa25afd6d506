"""Bars and columns made of block characters."""

import time
from collections.abc import Sequence

from rich.text import Text

from tailsess.analytics.overview import Period
from tailsess.tui.spelling import brief, cells, pad
from tailsess.tui.top.palette import PEOPLE, QUIET

EIGHTHS = " ▁▂▃▄▅▆▇█"
AXIS = 5
FEWEST_HOURS = 12


def bar(part: float, whole: float, width: int) -> str:
    """Anything above zero shows."""
    halves = max(1, round(2 * width * min(part / whole, 1))) if part > 0 and whole > 0 and width > 0 else 0
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width)


def ranking(rows: Sequence[tuple[str, int]], width: int, tone: str = PEOPLE) -> list[Text]:
    """A name, a bar and a count on each line. The bars get what the names leave."""
    most = max((count for _, count in rows), default=0)
    if not most:
        return []
    digits = len(f"{most:,}")
    room = width - digits - 2
    names = max(1, min(max(cells(name) for name, _ in rows), room - room // 5))
    return [
        Text.assemble(pad(name, names), " ", (bar(count, most, room - names), tone), f" {count:>{digits},}")
        for name, count in rows
    ]


def hourly(periods: Sequence[Period], width: int, height: int) -> list[Text]:
    """Visitors in as many of the latest hours as fit, above their local times."""
    room, rows = width - AXIS, height - 1
    if room < 2 or rows < 1:
        return []
    first = next((place for place, period in enumerate(periods) if period.requests), len(periods))
    periods = periods[-min(max(len(periods) - first, FEWEST_HOURS), room // 2) :]
    pitch = room // len(periods)
    most = max(period.unique_users for period in periods)
    eighths = [-(-period.unique_users * rows * 8 // (most or 1)) for period in periods]
    lines = []
    for row in reversed(range(rows)):
        scale = brief(most) if row == rows - 1 else "0" if row == 0 else ""
        blocks = "".join(EIGHTHS[min(max(tall - 8 * row, 0), 8)] * (pitch - 1) + " " for tall in eighths)
        lines.append(Text.assemble((f"{scale:>{AXIS - 1}} ", QUIET), (blocks, PEOPLE)))
    return [*lines, Text(" " * AXIS + _times(periods, pitch, room), QUIET)]


def _times(periods: Sequence[Period], pitch: int, room: int) -> str:
    every = next(hours for hours in (1, 2, 3, 6) if hours * pitch >= 7)
    line = ""
    for place, period in enumerate(periods):
        local = time.localtime(period.start.timestamp())
        if local.tm_hour % every == 0 and place * pitch + 5 <= room:
            line = line.ljust(place * pitch) + time.strftime("%H:%M" if local.tm_hour else "%a", local)
    return line
