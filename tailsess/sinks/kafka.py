"""Kafka: one message a record, keyed by visitor, at least once and in order within a partition."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from tailsess import log
from tailsess.config.kafka import kafka_library
from tailsess.errors import UsageError
from tailsess.sinks.base import BaseSink
from tailsess.sinks.destination import Destination
from tailsess.sinks.sink import Feed

BATCH_BYTES = 1 << 20
POLL_SECONDS = 0.25
SLOW_SECONDS = 5.0

Message = tuple[bytes | None, bytes, list[tuple[str, bytes]] | None]
"""Key, value and headers."""

_DEFAULTS = {
    "enable.idempotence": "true",
    "message.timeout.ms": "0",  # Never give up on a message, which would let later ones overtake it.
    "partitioner": "murmur2_random",  # Where Java clients put the same key.
    "linger.ms": "1",
    "compression.type": "lz4",
}
_REFUSED_FOR_GOOD = ("MSG_SIZE_TOO_LARGE", "INVALID_RECORD")


class _Keyed(msgspec.Struct, gc=False):
    visitor: str | None = None


_decode_key = msgspec.json.Decoder(_Keyed).decode


def keyed_by_visitor(line: bytes) -> Message:
    visitor = _decode_key(line).visitor
    return visitor.encode() if visitor else None, line[:-1], None


class KafkaSink(BaseSink):
    def __init__(self, destination: Destination, message: Callable[[bytes], Message]) -> None:
        super().__init__(destination.name)
        self._kafka = kafka_library()
        self._topic = destination.address
        self._config = _DEFAULTS | dict(destination.settings)
        self._message = message
        self._broker_error: str | None = None
        # Only the library can tell whether its settings are sound. Without brokers it connects nowhere.
        self._producer({"bootstrap.servers": "", "log_level": "0"})

    async def run(self, feed: Feed) -> None:
        producer = self._producer({})
        offset = feed.cursor
        try:
            while lines := await feed.read(offset, BATCH_BYTES):
                pending = [line + b"\n" for line in lines.split(b"\n")[:-1]]
                while pending := await self._deliver(producer, feed, pending):
                    await self.back_off()
                    producer = self._producer({})  # Some errors are fatal to a producer.
                offset += len(lines)
                feed.advance(offset)
                self._broker_error = None
                self.recovered()
        finally:
            producer.purge(blocking=False)

    async def _deliver(self, producer: Any, feed: Feed, lines: list[bytes]) -> list[bytes]:
        """Returns the lines to try again."""
        errors: dict[int, Any] = {}
        await asyncio.to_thread(self._produce, producer, lines, errors)
        waited = 0.0
        while await asyncio.to_thread(producer.flush, POLL_SECONDS):
            waited += POLL_SECONDS
            if not self.problem and (self._broker_error or waited >= SLOW_SECONDS):
                self.failed(self._broker_error or "the brokers acknowledge nothing: does the topic exist?")
        again: list[int] = []
        refused: list[int] = []
        for index, error in sorted(errors.items()):
            (refused if error.name() in _REFUSED_FOR_GOOD else again).append(index)
        if refused:
            self.problem = errors[refused[0]].str()
            kept = await feed.set_aside(b"".join(lines[index] for index in refused))
            log.error("Records were refused for good", sink=self.name, problem=self.problem, kept_in=kept)
        if again:
            self.failed(errors[again[0]].str())
        return [lines[index] for index in again]

    def _produce(self, producer: Any, lines: list[bytes], errors: dict[int, Any]) -> None:
        def report(index: int, error: Any, _message: object) -> None:
            if error:
                errors[index] = error

        for index, line in enumerate(lines):
            key, value, headers = self._message(line)
            try:
                producer.produce(self._topic, value, key, headers=headers, on_delivery=partial(report, index))
            except self._kafka.KafkaException as error:
                errors[index] = error.args[0]
            except BufferError:
                errors[index] = self._kafka.KafkaError(self._kafka.KafkaError._QUEUE_FULL)

    def _note_broker_error(self, error: Any) -> None:
        self._broker_error = self._broker_error or error.str()

    def _producer(self, overrides: dict[str, str]) -> Any:
        # The library would print its own log between our lines; its errors reach `error_cb` as well.
        quiet = logging.Logger("kafka", logging.CRITICAL + 1)
        try:
            return self._kafka.Producer(
                self._config | overrides, error_cb=self._note_broker_error, logger=quiet
            )
        except self._kafka.KafkaException as error:
            raise UsageError(f"The output {self.name} has a bad setting: {error.args[0].str()}.") from None
