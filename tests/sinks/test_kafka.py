import asyncio
import json

import pytest

from tailsess.config.kafka import kafka_target
from tests.sinks.support import (
    Feed,
    lines_of,
    reserved_port,
    run_to_end,
    running,
    session,
    sessions,
    sink_for,
    until,
)

kafka = pytest.importorskip("confluent_kafka")


@pytest.fixture
def brokers():
    host = kafka.Producer({"test.mock.num.brokers": 2, "log_level": 0})
    yield ",".join(f"{broker.host}:{broker.port}" for broker in host.list_topics(timeout=30).brokers.values())
    del host


def consume(brokers, count):
    consumer = kafka.Consumer({"bootstrap.servers": brokers, "group.id": "test", "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics("t", timeout=30).topics["t"].partitions
    consumer.assign([kafka.TopicPartition("t", number, 0) for number in partitions])
    messages = consumer.consume(count, 30)
    consumer.close()
    return messages


async def test_records_are_keyed_by_visitor_and_in_order_and_a_huge_one_is_set_aside(brokers):
    huge = lines_of(session(999, agent="a" * 20_000))
    sink = sink_for(f"kafka://{brokers}/t?message.max.bytes=10000")
    feed = await run_to_end(sink, sessions(0, 100) + huge + sessions(100, 200))
    assert (feed.backlog, feed.refused) == (0, huge)
    messages = await asyncio.to_thread(consume, brokers, 200)
    for visitor in range(7):
        own = [message for message in messages if message.key() == b"v%d" % visitor]
        assert len({message.partition() for message in own}) == 1
        assert [json.loads(message.value()) for message in own] == list(map(session, range(visitor, 200, 7)))


async def test_the_cursor_stays_while_no_broker_acknowledges():
    holder, port = reserved_port()
    sink, feed = sink_for(f"kafka://127.0.0.1:{port}/t"), Feed(sessions(0, 3))
    with holder:
        async with running(sink, feed):
            await until(lambda: sink.problem)
    assert "refused" in sink.problem
    assert feed.cursor == 0


def test_the_address_overrides_shared_settings():
    target = kafka_target("kafka://a:1,b:2/t?sasl.password=x+y%26", ["sasl.password=no", "sasl.username=u=v"])
    assert (target.config["sasl.password"], target.config["sasl.username"]) == ("x+y&", "u=v")
    assert (target.config["bootstrap.servers"], target.topic) == ("a:1,b:2", "t")
