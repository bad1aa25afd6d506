"""TCP, TLS and Unix sockets. A break is followed by a new connection, which starts at the cursor."""

import asyncio
import re
import socket
from contextlib import suppress

from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.destination import Destination
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.resend import RESEND_BYTES, ResendWindow, undelivered
from tailsess.sinks.sink import Feed
from tailsess.sinks.tls import client_context

BATCH_BYTES = 1 << 18
CONNECT_SECONDS = 10.0
STEADY_SECONDS = 1.0
"""A connection that has lasted this long ends an outage. A proxy with nothing behind it accepts too."""
GOODBYE_SECONDS = 1.0
CONFIRM_SECONDS = 3.0
_ACKNOWLEDGEMENT = re.compile(rb"committed (\d{1,18})")


class StreamSink(BaseSink):
    def __init__(
        self, destination: Destination, encoder: Encoder, spool_limit: int, *, shipping: bool
    ) -> None:
        """When `shipping`, the peer may be another tailsess, which acknowledges what it has committed."""
        super().__init__(destination.name)
        self._destination = destination
        self._encoder = encoder
        self._shipping = shipping
        # What is kept for sending again counts as spool, and must not fill it.
        self._resend_bytes = min(RESEND_BYTES, spool_limit // 2)

    async def run(self, feed: Feed) -> None:
        while True:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    reader, writer = await self._connect()
                return await self._converse(feed, reader, writer)
            except OSError as error:
                self.failed(describe(error))
            await self.back_off()
            with suppress(TimeoutError):
                async with asyncio.timeout(0.01):
                    if not await feed.read(feed.cursor, 1):
                        return  # The feed has ended, and the peer is owed nothing.

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        place = self._destination
        if place.kind == "unix":
            return await asyncio.open_unix_connection(place.address)
        tls = await asyncio.to_thread(client_context, place) if place.kind == "tls" else None
        reader, writer = await asyncio.open_connection(place.address, place.port, ssl=tls)
        if writer.get_extra_info("sockname") == writer.get_extra_info("peername"):
            # Retried for long enough, a local port that nobody listens on is picked as our own end.
            writer.transport.abort()
            raise ConnectionError("nobody listens there")
        # So that a firewall does not forget a quiet connection, and a vanished peer is noticed.
        connection = writer.get_extra_info("socket")
        with suppress(OSError, AttributeError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        return reader, writer

    async def _converse(self, feed: Feed, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        window = ResendWindow(feed, writer, self._resend_bytes)
        steady = asyncio.get_running_loop().call_later(STEADY_SECONDS, self.recovered)
        # The first write after the peer has closed succeeds and is lost, so listen for its end of stream.
        listening = asyncio.create_task(self._listen(reader, window))
        sending = asyncio.create_task(self._send(feed, window, writer))
        try:
            await asyncio.wait((listening, sending), return_when=asyncio.FIRST_COMPLETED)
            if listening.done():
                listening.result()
                raise ConnectionError("the peer closed the connection")
            sending.result()
            await _say_goodbye(writer, listening, CONFIRM_SECONDS if self._shipping else GOODBYE_SECONDS)
            if listening.done() or not self._shipping:
                window.release_all()
            self.recovered()
        finally:
            steady.cancel()
            window.stop()
            writer.transport.abort()
            listening.cancel()
            sending.cancel()
            await asyncio.gather(listening, sending, return_exceptions=True)

    async def _send(self, feed: Feed, window: ResendWindow, writer: asyncio.StreamWriter) -> None:
        self._encoder.begin()
        offset = feed.cursor
        while lines := await feed.read(offset, BATCH_BYTES):
            encoded = self._encoder.encode(lines)
            writer.write(encoded)
            offset += len(lines)
            window.sent(offset, len(encoded))
            await writer.drain()

    async def _listen(self, reader: asyncio.StreamReader, window: ResendWindow) -> None:
        """Returns at the peer's end of stream."""
        unfinished = b""
        while block := await reader.read(1 << 12):
            *lines, unfinished = (unfinished[:64] + block).split(b"\n")
            for line in lines:
                if self._shipping and (match := _ACKNOWLEDGEMENT.fullmatch(line)):
                    window.acknowledge(int(match[1]))


async def _say_goodbye(writer: asyncio.StreamWriter, listening: asyncio.Task[None], patience: float) -> None:
    """Returns once the peer has everything. One that closes with bytes unread resets, which raises here."""
    while undelivered(writer) and not listening.done():
        await asyncio.sleep(0.005)
    if undelivered(writer) or writer.is_closing():
        raise ConnectionError("the peer closed the connection")
    if writer.can_write_eof():
        writer.write_eof()
    else:
        writer.close()
    await asyncio.wait([listening], timeout=patience)
    if listening.done():
        listening.result()
