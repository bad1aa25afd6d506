"""Which topic, and which of its partitions."""

import re
from typing import NamedTuple

from tailsess.config.kafka import KafkaTarget, kafka_target
from tailsess.config.settings import Settings
from tailsess.errors import UsageError


class Subscription(NamedTuple):
    target: KafkaTarget
    partitions: frozenset[int] | None
    """None for all."""


def parse_subscription(url: str, settings: Settings) -> Subscription:
    target = kafka_target(url, settings.kafka_settings)
    if (spelt := target.config.pop("partitions", None)) is None:
        return Subscription(target, None)
    ranges = [re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part.strip()) for part in spelt.split(",")]
    numbers = [range(int(match[1]), int(match[2] or match[1]) + 1) if match else () for match in ranges]
    if not all(numbers):
        raise UsageError(f"{target.name}: partitions is {spelt!r}: expected numbers such as 0,1 or 4-7.")
    return Subscription(target, frozenset().union(*numbers))
