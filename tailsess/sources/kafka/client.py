"""A consumer that is told its offsets. It joins no group and commits nothing. Its calls block."""

import logging
from typing import Any, NamedTuple

from tailsess.config.kafka import KafkaTarget, kafka_library
from tailsess.errors import UsageError

TIMEOUT = 3.0
_WAIT = 0.25
_BATCH = 5000
_DEFAULTS = {
    "group.id": "tailsess",
    "fetch.wait.max.ms": "100",
    "fetch.queue.backoff.ms": "20",
    "queued.max.messages.kbytes": "16384",
}
_REQUIRED = {"enable.auto.commit": "false", "enable.partition.eof": "true", "auto.offset.reset": "earliest"}


class Unreachable(Exception):
    pass


class Survey(NamedTuple):
    cluster: str
    ranges: dict[int, tuple[int, int]]
    """Each partition's first offset, and the one after its last."""


class Client:
    def __init__(self, target: KafkaTarget, **overrides: str) -> None:
        self.trouble: str | None = None
        """What has gone wrong since the last survey began."""
        self._kafka = kafka_library()
        self._topic = target.topic
        quiet = logging.Logger("kafka", logging.CRITICAL + 1)
        try:
            config = _DEFAULTS | target.config | _REQUIRED | overrides
            self._consumer = self._kafka.Consumer(config, error_cb=self._note, logger=quiet)
        except self._kafka.KafkaException as error:
            raise UsageError(f"The source {target.name} has a bad setting: {error.args[0].str()}.") from None

    def survey(self, wanted: frozenset[int] | None) -> Survey:
        earlier, self.trouble = self.trouble, None
        try:
            metadata = self._consumer.list_topics(self._topic, TIMEOUT)
            topic = metadata.topics[self._topic]
            if topic.error:
                raise Unreachable(topic.error.str())
            numbers = [number for number in topic.partitions if wanted is None or number in wanted]
            ranges = {n: self._consumer.get_watermark_offsets(self._place(n), TIMEOUT) for n in numbers}
        except self._kafka.KafkaException as error:
            raise Unreachable(earlier or error.args[0].str()) from None
        return Survey(metadata.cluster_id or "", ranges)

    def assign(self, offsets: dict[int, int]) -> None:
        self._consumer.incremental_assign([self._place(number, at) for number, at in offsets.items()])

    def set_paused(self, number: int, paused: bool) -> None:
        (self._consumer.pause if paused else self._consumer.resume)([self._place(number)])

    def fetch(self) -> list[Any]:
        """Messages, and those marks of a partition's end for which `error()` is set."""
        first = self._consumer.poll(_WAIT)
        events = [first, *self._consumer.consume(_BATCH, 0)] if first is not None else []
        return [event for event in events if not event.error() or self._is_end(event.error())]

    def last_known_end(self, number: int) -> int:
        return int(self._consumer.get_watermark_offsets(self._place(number), cached=True)[1])

    def close(self) -> None:
        self._consumer.close()

    def _is_end(self, error: Any) -> bool:
        if error.code() != self._kafka.KafkaError._PARTITION_EOF:
            self._note(error)
        return bool(error.code() == self._kafka.KafkaError._PARTITION_EOF)

    def _note(self, error: Any) -> None:
        self.trouble = self.trouble or error.str()

    def _place(self, number: int, *offset: int) -> Any:
        return self._kafka.TopicPartition(self._topic, number, *offset)
