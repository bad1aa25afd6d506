"""Most peers acknowledge nothing, so the cursor trails what was sent, and a break resumes from it."""

import asyncio
import fcntl
import sys
import termios
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from tailsess.sinks.sink import Feed

RESEND_SECONDS = 30.0
RESEND_BYTES = 16 << 20
LOOK_SECONDS = 0.25


def undelivered(writer: asyncio.StreamWriter) -> int:
    """Bytes still on this host: in our buffer, or in the kernel's, where it tells."""
    queued = 0
    with suppress(OSError, ValueError, AttributeError):
        answer = fcntl.ioctl(writer.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
        queued = int.from_bytes(answer, sys.byteorder) + writer.transport.get_write_buffer_size()
    return queued


class _Sent(NamedTuple):
    when: float
    offset: int
    """Where in the feed the batch ends."""
    wire_offset: int


class ResendWindow:
    """Moves the cursor past a batch once its connection has outlived it by enough time or bytes."""

    def __init__(self, feed: Feed, writer: asyncio.StreamWriter, limit: int) -> None:
        self._feed = feed
        self._writer = writer
        self._limit = limit
        self._loop = asyncio.get_running_loop()
        self._batches: deque[_Sent] = deque()
        self._wire_offset = 0
        self._start = feed.cursor
        self._acknowledged = False
        self._timer: asyncio.TimerHandle | None = None

    def sent(self, offset: int, wire_bytes: int) -> None:
        self._wire_offset += wire_bytes
        if self._acknowledged:
            return
        self._batches.append(_Sent(self._loop.time(), offset, self._wire_offset))
        if len(self._batches) == 1 or self._is_full():
            self._release_due()

    def acknowledge(self, count: int) -> None:
        """The peer has made `count` bytes of this connection durable. From now on nothing else will do."""
        self._acknowledged = True
        self._batches.clear()
        if self._feed.cursor - self._start < count <= self._wire_offset:
            self._feed.advance(self._start + count)

    def release_all(self) -> None:
        if self._batches:
            self._feed.advance(self._batches[-1].offset)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _is_full(self) -> bool:
        return self._batches[-1].offset - self._feed.cursor > self._limit

    def _time_left(self) -> float:
        return 0 if self._is_full() else self._batches[0].when + RESEND_SECONDS - self._loop.time()

    def _release_due(self) -> None:
        self.stop()
        delivered = self._wire_offset - undelivered(self._writer)
        while self._batches and self._batches[0].wire_offset <= delivered and self._time_left() <= 0:
            self._feed.advance(self._batches.popleft().offset)
        if self._batches:
            self._timer = self._loop.call_later(max(self._time_left(), LOOK_SECONDS), self._release_due)
