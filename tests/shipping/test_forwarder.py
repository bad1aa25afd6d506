import random
from itertools import pairwise

import pytest

from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.shipping.job import ShippingJob
from tailsess.sources.envelope import open_kafka, open_syslog, to_kafka
from tests.reference import Hit, log_of

START = 1_700_000_000


def ship(logs, chance):
    """Feeds the logs in random pieces, with a restart between some rounds."""
    stage, saved, sent = ShippingJob(Settings()).stage, {}, b""
    unread = {name: text.splitlines(keepends=True) for name, text in logs.items()}
    while unread:
        for name in [name for name in unread if stage.wants(name)]:
            count = chance.randint(1, 9)
            data, unread[name] = b"".join(unread[name][:count]), unread[name][count:]
            stage.feed(Chunk(name, name, data, Progress.MORE if unread[name] else Progress.FINISHED), 0)
        unread = {name: rest for name, rest in unread.items() if rest}
        stage.drain(0)
        sent += stage.take_records()
        saved = {name: kept for name, kept in (saved | stage.changes().values["shipping"]).items() if kept}
        if chance.random() < 0.3:
            stage = ShippingJob(Settings()).stage
            stage.restore({"shipping": saved}, [])
    assert not saved
    return sent


def lines_in(messages):
    return [line + b"\n" for run in open_syslog(messages) for line in run.lines]


@pytest.mark.parametrize("seed", range(10))
def test_logs_are_merged_by_time_and_each_keeps_its_order(seed):
    chance = random.Random(seed)
    logs = {
        name: [Hit(first + 10 * n, path=f"/{name}{n}") for n in range(80)]
        for name, first in [("new", START + 800), ("old", START), ("other", START + 403)]
    }
    time_of = {hit.line(): hit.time for hits in logs.values() for hit in hits}
    lines = lines_in(ship({name: log_of(hits) for name, hits in logs.items()}, chance))
    for name, hits in logs.items():
        assert [line for line in lines if f"/{name}".encode() in line] == [hit.line() for hit in hits]
    assert all(time_of[later] >= time_of[earlier] - 10 for earlier, later in pairwise(lines))


def test_a_stray_stamp_or_junk_holds_nothing_up():
    early = log_of([Hit(START), Hit(4_000_000_000), Hit(START + 1)]) + b"junk\n" + Hit(START + 2).line()
    late = log_of([Hit(START + 1000)] * 3)
    assert b"".join(lines_in(ship({"late": late, "early": early}, random.Random(0)))) == early + late


def test_every_line_carries_its_header_and_is_keyed_by_visitor():
    header = b'"ip",date,time,x]\\'
    rows = [b"192.0.2.%d,2026-05-28,20:26:%02d,x" % (n % 3, n) for n in range(30)]
    sent = ship({"csv": b"\n".join([header, *rows, b""])}, random.Random(1))
    assert {run.head for run in open_syslog(sent)} == {header}
    messages = [to_kafka(message) for message in sent.splitlines(keepends=True)][1:]
    assert [value for _, value, _ in messages] == rows
    assert len({key for key, _, _ in messages}) == len({(key, value[:9]) for key, value, _ in messages}) == 3
    assert {run.head for run in open_kafka([message[1:] for message in messages])} == {header}


@pytest.mark.parametrize("seed", range(5))
def test_the_pieces_of_a_container_s_line_share_a_key(seed):
    lines = [Hit(START + n, f"192.0.2.{n}").line() for n in range(20)]
    wrap = b"2026-05-28T20:26:40.1Z stdout "
    text = b"".join(wrap + b"P " + line[:30] + b"\n" + wrap + b"F " + line[30:] for line in lines)
    sent = ship({"pod": text}, random.Random(seed))
    keys = [to_kafka(message)[0] for message in sent.splitlines(keepends=True)]
    assert b"".join(lines_in(sent)) == text
    assert keys[::2] == keys[1::2]
    assert len(set(keys)) == 20


@pytest.mark.parametrize("output", ["-", "file.log", "syslog+udp://host:514", "tcp://host:514"])
def test_other_destinations_are_refused(output):
    with pytest.raises(UsageError, match="ship needs -o"):
        ShippingJob(Settings()).make_sinks(Settings(output=(output,)))


def test_it_does_not_pretend_to_anonymize():
    with pytest.raises(UsageError, match="raw lines"):
        ShippingJob(Settings(anonymize="mask"))
