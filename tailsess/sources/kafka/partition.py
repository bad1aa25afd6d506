"""One partition's messages, between the client and the core."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from tailsess.sources.envelope import KafkaHeaders, open_kafka
from tailsess.sources.funnel import Channel, Run

_OVERHEAD = 200


class Partition:
    def __init__(self, name: str, key: str, offset: int, end: int) -> None:
        self.channel = Channel(name, scope=key)
        self.key = key
        """Of its position in the state."""
        self.offset = offset
        """After what has been handed over."""
        self.fetched = offset
        self.end = end
        self.queued = 0
        self._found_at_start = end
        self._last_written = 0
        self.paused = False
        self._queue: deque[tuple[int, bytes, KafkaHeaders | None]] = deque()
        self._message_size = 0

    @property
    def behind(self) -> bool:
        return bool(self._queue) or self.fetched < self.end

    @property
    def bytes_behind(self) -> int:
        """Kafka counts messages, so this is an estimate."""
        return self.queued + max(0, self.end - self.fetched) * self._message_size

    @property
    def written(self) -> int | None:
        """As a file's modification time does, it tells how long the lines found at start have waited."""
        return self._last_written if self._last_written > 0 and self.offset <= self._found_at_start else None

    def add(self, event: Any) -> None:
        if event.error():  # Its end, which can lie past the last message, after a transaction.
            self.fetched = self.end = event.offset()
            return
        self.fetched, value = event.offset() + 1, event.value() or b""
        self._queue.append((self.fetched, value, event.headers()))
        if self.fetched <= self._found_at_start:
            self._last_written = event.timestamp()[1] * 1000
        self._message_size = len(value)
        self.queued += len(value) + _OVERHEAD

    def take(self, size: int) -> Iterator[Run]:
        messages, enough = [], max(0, self.queued - size)
        while self.queued > enough:
            self.offset, value, headers = self._queue.popleft()
            messages.append((value, headers))
            self.queued -= len(value) + _OVERHEAD
        return open_kafka(messages)
