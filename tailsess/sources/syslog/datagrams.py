"""Syslog over UDP and Unix datagrams. Senders do not wait, so messages are taken at once and queued."""

import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from tailsess import log
from tailsess.sessions.chunk import Chunk
from tailsess.sources.envelope import open_syslog
from tailsess.sources.funnel import Channel, Funnel
from tailsess.sources.source import block_size
from tailsess.sources.syslog.framing import as_lines

MOST_QUEUED = 32 << 20
_LARGEST = 256 << 10
_OVERHEAD = 48
_BURST = 4096
_SO_MEMINFO = 55


class Datagrams:
    def __init__(self, listener: socket.socket, name: str, funnel: Funnel) -> None:
        self.listener = listener
        self.channel = Channel(name, scope=None)
        self.queued = 0
        self._funnel = funnel
        self._queue: deque[bytes] = deque()
        self._buffer = memoryview(bytearray(_LARGEST))
        self._dropped = 0
        self._reported = 0

    def receive(self) -> None:
        with suppress(OSError):
            for _ in range(_BURST):
                size = self.listener.recv_into(self._buffer)
                if self.queued >= MOST_QUEUED or size == _LARGEST:
                    self._dropped += 1
                else:
                    self._queue.append(bytes(self._buffer[:size]))
                    self.queued += size + _OVERHEAD

    def read(self, wanted: Callable[[str], bool]) -> list[Chunk]:
        self.receive()
        messages: list[bytes] = []
        if self._queue and wanted(self.channel.latest):
            enough = max(0, self.queued - block_size(1))
            while self.queued > enough:
                messages.append(self._queue.popleft())
                self.queued -= len(messages[-1]) + _OVERHEAD
            self._report_drops()
        return self._funnel.deliver(self.channel, open_syslog(as_lines(messages)), behind=bool(self._queue))

    def _report_drops(self) -> None:
        dropped = self._dropped
        if sys.platform == "linux":
            with suppress(OSError):
                counters = self.listener.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36)
                dropped += int.from_bytes(counters[32:], sys.byteorder)  # SK_MEMINFO_DROPS
        if dropped > self._reported:
            self._reported = dropped
            log.warning(
                "syslog datagrams were lost for want of room", source=self.channel.name, so_far=dropped
            )
