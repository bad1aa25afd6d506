"""UTC hours and days. A period is a unit (`HOUR` or `DAY`) and a start, both in microseconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Final

HOUR: Final = 3_600_000_000
DAY: Final = 86_400_000_000
UNITS: Final = {"hour": HOUR, "day": DAY}

END_OF_TIME: Final = 253_370_764_800_000_000
"""The start of the year 9999. Nothing is counted from then on, or before 1970."""

MOST_PERIODS: Final = 10_000
"""In one answer: more than a year by the hour."""

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER: Final = re.compile(r"([0-9]{1,18})(\.[0-9]{1,9})?")
_LEAST_MILLISECONDS: Final = 10**11
"""As milliseconds this is in 1973, and as seconds in the year 5138."""


def floor(time: int, unit: int) -> int:
    return time - time % unit


def ceiling(time: int, unit: int) -> int:
    return -floor(-time, unit)


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time)


def parse_time(text: str) -> int:
    """Seconds or milliseconds since 1970, or an ISO 8601 date or time (in UTC, if it names no zone)."""
    time = -1
    if number := _NUMBER.fullmatch(text):
        unit = 1_000_000 if int(number[1]) < _LEAST_MILLISECONDS else 1000
        time = int(number[1]) * unit + (int(float(number[2]) * unit) if number[2] else 0)
    else:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            time = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if not 0 <= time < END_OF_TIME:
        raise ValueError("expected seconds or milliseconds since 1970, or a time like 2026-05-28T20:00:00Z")
    return time


def whole_periods(
    unit: int, start: int | None, end: int | None, now: int, most: int | None
) -> tuple[int, int]:
    """A range widened to whole periods. By default it is 24 hours or 30 days, up to the present period."""
    if start is not None and end is not None and start >= end:
        raise ValueError("expected a time before the end of the range")
    end = floor(max(now, start or 0), unit) + unit if end is None else max(unit, ceiling(end, unit))
    start = max(0, end - (DAY if unit == HOUR else 30 * DAY)) if start is None else floor(start, unit)
    if most and end - start > most * unit:
        raise ValueError(f"expected a range of at most {most:,} {'hours' if unit == HOUR else 'days'}")
    return start, end


def cover(start: int, end: int) -> list[tuple[int, int, int]]:
    """Whole hours from `start` up to `end`, as (unit, start, end) runs with days wherever days fit."""
    first_day, last_day = ceiling(start, DAY), floor(end, DAY)
    if first_day >= last_day:
        return [(HOUR, start, end)]
    runs = [(HOUR, start, first_day), (DAY, first_day, last_day), (HOUR, last_day, end)]
    return [run for run in runs if run[1] < run[2]]
