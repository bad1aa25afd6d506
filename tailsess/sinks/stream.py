"""TCP, TLS and Unix sockets. The peer acknowledges nothing, so the cursor trails what was sent."""

import asyncio
import fcntl
import socket
import sys
import termios
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.destination import Destination
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.sink import Feed
from tailsess.sinks.tls import client_context

BATCH_BYTES = 1 << 18
RESEND_SECONDS = 30.0
RESEND_BYTES = 16 << 20
CONNECT_SECONDS = 10.0
STEADY_SECONDS = 1.0
"""A connection that has lasted this long ends an outage. A proxy with nothing behind it accepts too."""
GOODBYE_SECONDS = 1.0


class StreamSink(BaseSink):
    def __init__(self, destination: Destination, encoder: Encoder, resend_bytes: int = RESEND_BYTES) -> None:
        super().__init__(destination.name)
        self._destination = destination
        self._encoder = encoder
        self._resend_bytes = resend_bytes

    async def run(self, feed: Feed) -> None:
        window = _ResendWindow(feed, self._resend_bytes)
        while True:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    reader, writer = await self._connect()
                return await self._converse(feed, window, reader, writer)
            except OSError as error:
                self.failed(describe(error))
            await self.back_off()
            with suppress(TimeoutError):
                async with asyncio.timeout(0.01):
                    if not await feed.read(window.start, 1):
                        return  # The feed has ended, and the peer is owed nothing.

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        place = self._destination
        if place.kind == "unix":
            return await asyncio.open_unix_connection(place.address)
        tls = await asyncio.to_thread(client_context, place) if place.kind == "tls" else None
        reader, writer = await asyncio.open_connection(place.address, place.port, ssl=tls)
        # So that a firewall does not forget a quiet connection, and a vanished peer is noticed.
        connection = writer.get_extra_info("socket")
        with suppress(OSError, AttributeError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        return reader, writer

    async def _converse(
        self, feed: Feed, window: "_ResendWindow", reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        window.restart(writer)
        steady = asyncio.get_running_loop().call_later(STEADY_SECONDS, self.recovered)
        # The first write after the peer has closed succeeds and is lost, so listen for its end of stream.
        listening = asyncio.create_task(_until_closed(reader))
        sending = asyncio.create_task(self._send(feed, window, writer))
        try:
            await asyncio.wait((listening, sending), return_when=asyncio.FIRST_COMPLETED)
            if listening.done():
                listening.result()
                raise ConnectionError("the peer closed the connection")
            sending.result()
            await _say_goodbye(writer, listening)
            window.release_all()
            self.recovered()
        finally:
            steady.cancel()
            window.stop()
            writer.transport.abort()
            listening.cancel()
            sending.cancel()
            await asyncio.gather(listening, sending, return_exceptions=True)

    async def _send(self, feed: Feed, window: "_ResendWindow", writer: asyncio.StreamWriter) -> None:
        self._encoder.begin()
        offset = window.start
        while lines := await feed.read(offset, BATCH_BYTES):
            encoded = self._encoder.encode(lines)
            writer.write(encoded)
            await writer.drain()
            offset += len(lines)
            window.sent(offset, len(encoded))


async def _until_closed(reader: asyncio.StreamReader) -> None:
    while await reader.read(1 << 16):
        pass


async def _say_goodbye(writer: asyncio.StreamWriter, listening: asyncio.Task[None]) -> None:
    """Returns once the peer has everything. One that closes with bytes unread resets, which raises here."""
    while _undelivered(writer) and not listening.done():
        await asyncio.sleep(0.005)
    if _undelivered(writer):
        raise ConnectionError("the peer closed the connection")
    if writer.can_write_eof():
        writer.write_eof()
    else:
        writer.close()
    await asyncio.wait([listening], timeout=GOODBYE_SECONDS)
    if listening.done():
        listening.result()


def _undelivered(writer: asyncio.StreamWriter) -> int:
    """Bytes still on this host: in our buffer, or in the kernel's, where it tells."""
    queued = 0
    with suppress(OSError, ValueError, AttributeError):
        answer = fcntl.ioctl(writer.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
        queued = int.from_bytes(answer, sys.byteorder) + writer.transport.get_write_buffer_size()
    return queued


class _Sent(NamedTuple):
    when: float
    offset: int
    """Where in the feed the batch ends."""
    wire_offset: int


class _ResendWindow:
    """Moves the cursor past a batch once the connection has outlived it by enough time or bytes."""

    def __init__(self, feed: Feed, limit: int) -> None:
        self.start = feed.cursor
        self._feed = feed
        self._limit = limit
        self._batches: deque[_Sent] = deque()
        self._wire_offset = 0
        self._timer: asyncio.TimerHandle | None = None

    def restart(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    def stop(self) -> None:
        self._batches.clear()
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def sent(self, offset: int, wire_bytes: int) -> None:
        self._wire_offset += wire_bytes
        self._batches.append(_Sent(asyncio.get_running_loop().time(), offset, self._wire_offset))
        if self._timer is None or offset - self.start > self._limit:
            self._release_old()

    def release_all(self) -> None:
        if self._batches:
            self._release(self._batches[-1].offset)

    def _release_old(self) -> None:
        loop, batches = asyncio.get_running_loop(), self._batches
        delivered = self._wire_offset - _undelivered(self._writer)
        while batches and batches[0].wire_offset <= delivered:
            if (
                loop.time() - batches[0].when < RESEND_SECONDS
                and batches[-1].offset - self.start <= self._limit
            ):
                break
            self._release(batches.popleft().offset)
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if batches:
            self._timer = loop.call_at(
                max(batches[0].when + RESEND_SECONDS, loop.time() + 1), self._release_old
            )

    def _release(self, offset: int) -> None:
        self.start = offset
        self._feed.advance(offset)
