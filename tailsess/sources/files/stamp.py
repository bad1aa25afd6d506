"""Telling from `stat` alone that a file or folder has changed."""

import os
from time import time_ns

_CLOCK_TICK_NS = 12_000_000


class Stamp:
    __slots__ = ("_seen",)

    def __init__(self) -> None:
        self._seen: tuple[int, int, int] | None = None

    def renew(self, status: os.stat_result) -> bool:
        """Whether it may have changed since the last call."""
        seen = (status.st_ino, status.st_size, status.st_ctime_ns)
        if seen == self._seen:
            return False
        # File times move in ticks, so another change within this tick would look like none.
        self._seen = seen if abs(time_ns() - seen[2]) > _CLOCK_TICK_NS else None
        return True
