"""What a kafka:// address means, to sources and sinks alike."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from tailsess.errors import UsageError

_ADDRESS = re.compile(r"kafka://([\w.:,\[\]-]+)/([\w.-]{1,249})(?:\?(.*))?", re.ASCII | re.IGNORECASE)


class KafkaTarget(NamedTuple):
    name: str
    """The address without its settings, which may hold credentials."""
    topic: str
    config: dict[str, str]
    """For librdkafka."""


def kafka_target(url: str, shared_settings: Sequence[str] = ()) -> KafkaTarget:
    """The address's own settings override `shared_settings`, which is the option `kafka_settings`."""
    if not (match := _ADDRESS.fullmatch(url)):
        raise UsageError("A Kafka address is kafka://HOST:PORT[,HOST:PORT...]/TOPIC[?SETTING=VALUE&...].")
    brokers, topic, query = match.groups("")
    config = {"bootstrap.servers": brokers, "client.id": "tailsess"}
    for setting in shared_settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise UsageError("Each item of kafka_settings is NAME=VALUE, such as security.protocol=SSL.")
        config[name.strip()] = value
    # A plus is common in a generated password, and never stands for a space there.
    config.update(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    return KafkaTarget(f"kafka://{brokers}/{topic}", topic, config)


def kafka_library() -> Any:
    try:
        return import_module("confluent_kafka")
    except ImportError:
        raise UsageError("Kafka needs an extra: in the tailsess clone, pip install '.[kafka]'.") from None
