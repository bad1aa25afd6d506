import asyncio
import socket
from contextlib import asynccontextmanager

import pytest

from tailsess.config.settings import Settings
from tailsess.errors import TailsessError, UsageError
from tailsess.sessions.chunk import Progress
from tailsess.sources import funnel
from tailsess.sources.envelope import open_syslog
from tailsess.sources.funnel import Channel, Funnel, Run
from tailsess.sources.setup import make_sources
from tailsess.sources.syslog.framing import BrokenFraming, Deframer
from tests.sources.servers import free_port

LINE = b'192.0.2.7 - - [28/May/2026:20:26:40 +0000] "GET /a: b] HTTP/1.1" 200 5 "-" "x"'


@pytest.mark.parametrize(
    ("header", "sender"),
    [
        (b"<190>May 28 20:26:40 web1 nginx: ", "web1 nginx"),
        (b"<190>May  8 20:26:40 nginx: ", "nginx"),
        (b"<134>May 28 20:26:40 haproxy[77]: ", "haproxy"),
        (b"<134>May 28 20:26:40 2001:db8::1 haproxy[77]: ", "2001:db8::1 haproxy"),
        (b"<133>May 28 20:26:40 web1 imfile-tag ", "web1 imfile-tag"),
        (b"<133>May 28 20:26:40 web1 tight:", "web1 tight"),
        (b"<133>2026-05-28T20:26:40.1+02:00 web1 nginx: ", "web1 nginx"),
        (b"<14>1 2026-05-28T20:26:40Z web1 app 12 - - ", "web1 app"),
        (b"<14>1 - - - - - - \xef\xbb\xbf", "- -"),
        (b'<14>1 - web1 app - ID [a@1 b="\\] \\" ]"][c@1] ', "web1 app"),
        (b"<14>", ""),
        (b"", ""),
    ],
)
def test_headers_are_taken_off(header, sender):
    runs = list(open_syslog((header + LINE + b"\n") * 2))
    assert [(run.sender, run.lines, run.origin) for run in runs] == [(sender, (LINE, LINE), b"")]


def test_no_header_makes_a_line_vanish_or_swallows_the_next():
    whole = b'<14>1 - web1 app - ID [a@1 b="c"] text'
    messages = [whole[:cut] for cut in range(len(whole))] + [b"<14>1 - a b - - " + b'[a="' * 100_000]
    assert sum(len(run.lines) for run in open_syslog(b"\n".join([*messages, b""]))) == len(messages)


@pytest.mark.parametrize("step", [1, 7, 1000])
@pytest.mark.parametrize(
    ("stream", "messages"),
    [
        (b"<1>a\n<1>b\n", b"<1>a\n<1>b\n"),
        (b"192.0.2.7 a\n", b"192.0.2.7 a\n"),
        (b"4 <1>a7 <1>b\nc\n4 <1>d", b"<1>a\n<1>b#012c\n<1>d\n"),
    ],
)
def test_both_framings_in_any_pieces(stream, messages, step):
    deframer = Deframer()
    assert (
        b"".join(deframer.feed(stream[at : at + step])[0] for at in range(0, len(stream), step)) == messages
    )


def test_a_counted_message_over_the_limit_is_skipped_without_being_held():
    deframer = Deframer()
    assert deframer.feed(b"2000000 <" + b"x" * 999_999) == (b"", 1)
    assert not deframer.pending
    assert deframer.feed(b"x" * 1_000_000 + b"4 <1>aoops") == (b"<1>a\n", 0)
    with pytest.raises(BrokenFraming):
        deframer.feed(b"more")


def shipped(first, last):
    offsets = [b"%d" % offset for offset in range(first, last)]
    return Run("web1", offsets, b"0123456789abcdef", offsets)


def test_what_a_shipper_sends_again_is_dropped_across_restarts():
    before = Funnel({})
    before.deliver(Channel("one", scope="tcp"), [shipped(0, 11)], behind=False)
    after = Funnel(before.changes())
    chunks = after.deliver(Channel("two", scope="tcp"), [shipped(0, 5), shipped(5, 13)], behind=False)
    assert [chunk.data for chunk in chunks] == [b"11\n12\n"]


def test_only_the_latest_sender_of_a_channel_that_is_behind_holds_the_merge():
    senders, channel, holding = Funnel({}), Channel("relay", scope=None), {}
    for names, behind, expected in [
        ("", True, ["relay"]),
        ("ab", True, ["b"]),
        ("a", True, ["a"]),
        ("", False, []),
    ]:
        for chunk in senders.deliver(channel, [Run(name, [b"x"]) for name in names], behind=behind):
            holding[chunk.label] = chunk.progress is Progress.MORE
        assert [label for label, holds in holding.items() if holds] == expected


def test_senders_are_bounded(monkeypatch):
    monkeypatch.setattr(funnel, "MOST_SENDERS", 3)
    senders = Funnel({})
    chunks = senders.deliver(
        Channel("udp", scope=None), [Run(name, [b"x"]) for name in "abcde"], behind=False
    )
    assert b"".join(chunk.data for chunk in chunks) == b"x\n" * 5
    assert [chunk.label for chunk in chunks if chunk.progress is Progress.FINISHED] == ["a", "b"]
    assert sum(value is not None for value in senders.changes().values()) == 3


@asynccontextmanager
async def receiving(*urls, saved=None):
    (source,) = make_sources(Settings(logs=urls))
    woken = asyncio.Event()

    async def until(done, wanted=lambda stream: True):
        chunks = []
        async with asyncio.timeout(20):
            while not done(chunks):
                await woken.wait()
                woken.clear()
                chunks += (await source.poll(wanted)).chunks
        return chunks

    try:
        await source.open(saved or {}, woken.set)
        yield source, until
    finally:
        await source.close()


def data_in(chunks):
    return b"".join(chunk.data for chunk in chunks)


async def test_every_transport_wakes_the_daemon(tmp_path):
    port, path = free_port(), str(tmp_path / "log.sock")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as left_by_a_crash:
        left_by_a_crash.bind(path)
    urls = (f"syslog+udp://:{port}", f"syslog+tcp://127.0.0.1:{port}", f"syslog+unix://{path}")
    async with receiving(*urls) as (_, until):
        for family, kind, place, text in [
            (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", port), b"<1>line\0"),
            (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", port), b"<1>line\n"),
            (socket.AF_UNIX, socket.SOCK_DGRAM, path, b"<1>line\n"),
        ]:
            with socket.socket(family, kind) as sender:
                sender.connect(place)
                sender.send(text)
                assert data_in(await until(data_in)) == b"line\n"
        with pytest.raises(TailsessError, match=r"Cannot listen on syslog.unix.* in use"):
            async with receiving(urls[2]):
                pass


async def test_a_shipper_hears_how_much_is_committed():
    port, whole = free_port(), b"<134>1 - web1 tailsess 0123456789abcdef 0.ab - whole\n"
    async with receiving(f"syslog+tcp://127.0.0.1:{port}") as (source, until):
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(whole + whole[:9])
            sender.shutdown(socket.SHUT_WR)
            held = await until(bool, wanted=lambda stream: False)
            assert [(chunk.data, chunk.progress) for chunk in held] == [(b"", Progress.MORE)]
            assert sender.recv(99) == b"committed 0\n"
            chunks = await until(lambda chunks: chunks and chunks[-1].progress is Progress.FINISHED)
            assert data_in(chunks) == b"whole\n"
            source.changes()
            with pytest.raises(BlockingIOError):
                sender.recv(1, socket.MSG_DONTWAIT)
            source.committed()
            assert sender.recv(99, socket.MSG_WAITALL) == b"committed %d\n" % len(whole)


async def test_a_restart_waits_for_the_senders_that_were_connected():
    port = free_port()
    async with receiving(f"syslog+tcp://127.0.0.1:{port}", saved={"connections": b"1"}) as (source, until):
        assert (await until(bool))[0].progress is Progress.MORE
        with socket.create_connection(("127.0.0.1", port)):
            assert (await until(bool))[0].progress is Progress.AT_END
            assert (await source.poll(lambda stream: True)).at_end


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("syslog://host:514", "give syslog.udp"),
        ("syslog+tcp://host", "HOST:PORT"),
        ("syslog+udp://host:99999", "HOST:PORT"),
        ("https://user:secret@host/log", "^Cannot read from https://: a log is"),
        ("/", "is a folder"),
        ("kafka://host:9092/topic?partitions=3-1", "expected numbers"),
    ],
)
def test_bad_sources_are_refused(name, complaint):
    with pytest.raises(UsageError, match=complaint):
        make_sources(Settings(logs=(name,)))
