import asyncio
import os
import socket
import ssl
from contextlib import asynccontextmanager, suppress

import pytest

from tailsess.config.settings import Settings
from tailsess.sinks import resend, stream
from tailsess.sinks.setup import make_sinks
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


class Peer:
    def __init__(self):
        self.received = []
        self.writers = []

    async def __call__(self, reader, writer):
        self.received.append(data := bytearray())
        self.writers.append(writer)
        with suppress(OSError):
            while block := await reader.read(1 << 16):
                data += block
        writer.close()


@asynccontextmanager
async def tcp_peer(**options):
    peer = Peer()
    async with await asyncio.start_server(peer, "127.0.0.1", 0, **options) as server:
        yield peer, f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_a_clean_end_leaves_nothing_to_send_again():
    async with tcp_peer() as (peer, address):
        feed = await run_to_end(sink_for(f"tcp://{address}"), sessions(0, 5000))
    assert peer.received == [sessions(0, 5000)]
    assert not feed.backlog


async def test_records_wait_for_a_unix_peer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sink, peer = sink_for("unix://s"), Peer()
    async with running(sink, Feed(sessions(0, 3), closed=True)) as task:
        await until(lambda: sink.problem)
        async with await asyncio.start_unix_server(peer, "s"):
            await task
    assert peer.received == [sessions(0, 3)]
    assert sink.problem is None


async def test_a_hang_up_is_noticed_at_rest_and_the_window_is_sent_again_with_a_header():
    async with tcp_peer() as (peer, address), running(sink_for(f"csv:tcp://{address}"), Feed(sessions(0, 3))):
        await until(lambda: peer.received and peer.received[0].count(b"\n") == 4)
        peer.writers[0].close()
        await until(lambda: peer.received[1:] == peer.received[:1])


async def test_what_the_connection_outlived_is_not_sent_again(monkeypatch):
    monkeypatch.setattr(resend, "RESEND_SECONDS", 0.01)
    feed = Feed(sessions(0, 3))
    async with tcp_peer() as (peer, address), running(sink_for(f"tcp://{address}"), feed):
        await until(lambda: not feed.backlog)
        peer.writers[0].close()
        await until(lambda: len(peer.received) == 2)
        feed.append(sessions(3, 4))
        await until(lambda: peer.received[1])
    assert peer.received == [sessions(0, 3), sessions(3, 4)]


async def test_the_window_never_fills_a_small_spool():
    feed = Feed(sessions(0, 5000))
    async with tcp_peer() as (_, address), running(sink_for(f"tcp://{address}", spool_limit=600_000), feed):
        await until(lambda: feed.backlog <= 300_000)
        assert feed.backlog


async def test_a_peer_that_closes_without_reading_was_not_delivered_to():
    holder, port = reserved_port()
    holder.listen()
    holder.setblocking(False)
    sink, feed = sink_for(f"tcp://127.0.0.1:{port}"), Feed(sessions(0, 3), closed=True)
    with holder:
        async with running(sink, feed):
            connection, _ = await asyncio.get_running_loop().sock_accept(holder)
            await asyncio.get_running_loop().sock_recv(connection, 1)
            connection.close()
            await until(lambda: sink.problem)
            assert feed.cursor == 0


@pytest.mark.parametrize("shipping", [False, True])
async def test_only_a_shipper_needs_the_peer_to_answer_its_close(monkeypatch, shipping):
    monkeypatch.setattr(stream, "GOODBYE_SECONDS", 0.01)
    monkeypatch.setattr(stream, "CONFIRM_SECONDS", 0.01)
    holder, port = reserved_port()
    with holder:
        holder.listen()
        [sink] = make_sinks(Settings(output=(f"tcp://127.0.0.1:{port}",)), bytes if shipping else None)
        feed = await run_to_end(sink, sessions(0, 3))
    assert feed.backlog == (len(sessions(0, 3)) if shipping else 0)


async def test_once_a_receiver_acknowledges_nothing_else_moves_a_shippers_cursor():
    feed, done = Feed(sessions(0, 2)), len(sessions(0, 1))
    async with tcp_peer() as (peer, address):
        settings = Settings(output=(f"tcp://{address}",), spool_limit=10_000)
        async with running(make_sinks(settings, bytes)[0], feed) as task:
            await until(lambda: peer.received == [sessions(0, 2)])
            peer.writers[0].write(b"committed 0\ncommitted 99999999\ncommitted %d\n" % done)
            await until(lambda: feed.cursor)
            feed.append(sessions(2, 5000))
            feed.close()
            await task
    assert (feed.cursor, peer.received) == (done, [sessions(0, 5000)])


async def test_an_absent_peer_that_is_owed_nothing_is_not_waited_for():
    holder, port = reserved_port()
    with holder:
        assert not (await run_to_end(sink_for(f"tcp://127.0.0.1:{port}"), b"")).backlog


async def test_tls_with_a_client_certificate(tmp_path, authority, server_tls):
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    authority.configure_trust(server_tls)
    server_tls.verify_mode = ssl.CERT_REQUIRED
    async with tcp_peer(ssl=server_tls) as (peer, address):
        trusting = f"tls://{address}?ca={tmp_path}/ca.pem"
        sink, feed = sink_for(trusting), Feed(sessions(0, 9), closed=True)
        async with running(sink, feed):
            await until(lambda: sink.problem or not feed.backlog)
        assert feed.cursor == 0
        await run_to_end(sink_for(f"{trusting}&cert={tmp_path}/me.pem"), sessions(0, 3000))
    assert peer.received == [sessions(0, 3000)]


@pytest.mark.parametrize("wrong", ["authority", "name"])
async def test_tls_sends_nothing_to_a_peer_it_cannot_verify(tmp_path, authority, server_tls, wrong):
    if wrong == "name":
        authority.issue_cert("other.invalid").configure_cert(server_tls)
    async with tcp_peer(ssl=server_tls) as (peer, address):
        sink = sink_for(f"tls://{address}" + (f"?ca={tmp_path}/ca.pem" if wrong == "name" else ""))
        async with running(sink, Feed(sessions(0, 1))):
            await until(lambda: sink.problem)
    assert "not trusted" in sink.problem
    assert not any(peer.received)


async def test_udp_sends_a_record_a_datagram_and_sets_a_huge_one_aside():
    huge = lines_of(session(9, agent="a" * 70_000))
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(30)
        sink = sink_for(f"udp://127.0.0.1:{receiver.getsockname()[1]}")
        feed = await run_to_end(sink, sessions(0, 1) + huge + sessions(1, 3))
        assert [receiver.recv(1 << 16) for _ in range(3)] == [sessions(n, n + 1) for n in range(3)]
    assert feed.refused == huge


async def test_a_named_pipe_that_nobody_reads_blocks_neither_the_loop_nor_a_stop(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    feed = Feed(sessions(0, 5000))
    async with running(sink_for(path), feed):
        await until(lambda: feed.cursor)
    assert feed.backlog
    assert os.read(reader, len(sessions(0, 2))) == sessions(0, 2)
    os.close(reader)
