"""logrotate's copytruncate destroys what is written between its copy and its truncation.

So the latest writes are remembered for a while, and those that the copy lacks are written again.
"""

import os
from collections import deque
from typing import NamedTuple

from tailsess.sinks.marks import Mark

KEPT_SECONDS = 30.0
KEPT_BYTES = 4 << 20


class Write(NamedTuple):
    when: float
    cursor: int
    """Where the feed's cursor stood."""
    before: Mark
    lines: bytes


class RecentWrites:
    def __init__(self) -> None:
        self._writes: deque[Write] = deque()
        self._size = 0

    def __bool__(self) -> bool:
        return bool(self._writes)

    def add(self, write: Write) -> None:
        self._writes.append(write)
        self._size += len(write.lines)
        self.forget_old(write.when)

    def forget_old(self, now: float) -> None:
        while self._writes and (self._size > KEPT_BYTES or now - self._writes[0].when > KEPT_SECONDS):
            self._size -= len(self._writes.popleft().lines)

    def forget_from(self, cursor: int) -> None:
        """Those are still in the feed, and a recovery will see to them."""
        while self._writes and self._writes[-1].cursor >= cursor:
            self._size -= len(self._writes.pop().lines)

    def take(self, path: str) -> list[Write]:
        name = os.fsencode(path)
        taken = [write for write in self._writes if write.before.path == name]
        self._writes = deque(write for write in self._writes if write.before.path != name)
        self._size -= sum(len(write.lines) for write in taken)
        return taken
