import gzip
import random
from contextlib import ExitStack

import pytest

from tests.reference import Hit, comparable, log_of, sessions
from tests.sources.servers import free_port, started, wait_until, written

pytestmark = pytest.mark.slow
START = 1_700_000_000
EMIT = ("--emit", "sessions,requests")
TERMS = ("--timeout", "600", "--lateness", "60")


def traffic(count):
    """A second apart, so that there are no ties, by visitors who come and go."""
    chance = random.Random(3)
    return [
        Hit(START + n, f"10.0.{n // 2000}.{int(chance.expovariate(0.03)) % 250}", f"/{n}")
        for n in range(count)
    ]


def farewell(hits, number=0):
    """Later lines, which close every session of `hits`."""
    return [Hit(hits[-1].time + 5000 + n, f"192.0.2.{number}") for n in range(3)]


def append(path, hits):
    with open(path, "ab") as file:
        file.write(log_of(hits))


@pytest.fixture
def cluster():
    kafka = pytest.importorskip("confluent_kafka")
    producer = kafka.Producer({"test.mock.num.brokers": 2, "log_level": 0})
    metadata = producer.list_topics("access", 20)
    assert len(metadata.topics["access"].partitions) == 4
    return producer, "kafka://" + ",".join(
        f"{b.host}:{b.port}" for b in metadata.brokers.values()
    ) + "/access"


def test_shippers_and_their_receiver_may_all_be_killed(tmp_path):
    hits, url, output = traffic(20_000), f"syslog+tcp://127.0.0.1:{free_port()}", tmp_path / "sessions.jsonl"
    logs = [tmp_path / "web0.log", tmp_path / "web1.log"]

    def receiver():
        return started(tmp_path / "state", "run", url, "-o", output, *EMIT, *TERMS)

    def shipper(log):
        return started(log.with_suffix(""), "ship", log, "-o", url)

    def write(part):
        for number, log in enumerate(logs):
            append(log, part[number::2])

    with ExitStack() as stack:
        first_receiver = stack.enter_context(receiver())
        shippers = [stack.enter_context(shipper(log)) for log in logs]
        # Until both have been heard from, the receiver cannot know that there are two.
        write(hits[:20])
        wait_until(lambda: len(written(output)) == 20)
        first_receiver.kill()
        write(hits[20:10_000])
        shippers[0].kill()
        (tmp_path / "web0.log.1.gz").write_bytes(gzip.compress(logs[0].read_bytes()))
        logs[0].unlink()
        write(hits[10_000:] + farewell(hits) * 2)
        stack.enter_context(shipper(logs[0]))
        with receiver() as second_receiver:
            wait_until(lambda: size_of(output) > 100_000)
            second_receiver.kill()
        with receiver():
            assert_ends_up_exact(output, hits)


def test_a_topic_is_read_exactly_once_through_kills(tmp_path, cluster):
    (producer, url), hits, output = cluster, traffic(20_000), tmp_path / "sessions.jsonl"
    chance = random.Random(4)
    # A quarter before each start, so that however fast a run is, every kill comes in mid-stream.
    for start in range(0, len(hits), quarter := len(hits) // 4 + 1):
        for hit in hits[start : start + quarter]:
            producer.produce("access", hit.line()[:-1], partition=chance.randrange(4))
        assert not producer.flush(30)
        before = size_of(output)
        with started(tmp_path / "state", "run", url, "-o", output, *EMIT, *TERMS) as process:
            wait_until(lambda before=before: size_of(output) > before)
            process.kill()
    for partition in range(4):
        producer.produce("access", log_of(farewell(hits)), partition=partition)
    assert not producer.flush(30)
    with started(tmp_path / "state", "run", url, "-o", output, *EMIT, *TERMS):
        assert_ends_up_exact(output, hits)


def assert_ends_up_exact(output, hits):
    expected = sessions(hits, timeout=600)
    wait_until(lambda: output.read_bytes().count(b'"type":"session"') >= len(expected))
    records = written(output)
    assert comparable(record for record in records if record["type"] == "session") == expected
    paths = [record["path"] for record in records if record["type"] == "request" and record["path"] != "/"]
    assert sorted(paths) == sorted(hit.path for hit in hits)


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def test_daemons_with_their_own_partitions_see_whole_sessions(tmp_path, cluster):
    (_, url), hits, log = cluster, traffic(8000), tmp_path / "access.log"
    append(log, hits + sorted(hit for number in range(40) for hit in farewell(hits, number)))
    outputs = {"0,1": tmp_path / "a.jsonl", "2-3": tmp_path / "b.jsonl"}
    with started(tmp_path / "shipper", "ship", log, "-o", url), ExitStack() as stack:
        for partitions, output in outputs.items():
            source = f"{url}?partitions={partitions}"
            stack.enter_context(started(output.with_suffix(""), "run", source, "-o", output, *TERMS))
        wait_until(
            lambda: sum(r["requests"] for path in outputs.values() for r in written(path)) >= len(hits)
        )
    first, second = map(written, outputs.values())
    assert first
    assert second
    assert comparable(first + second) == sessions(hits, timeout=600)
