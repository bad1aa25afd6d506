"""UDP: one record a datagram, best effort."""

import asyncio
import errno
import socket
from typing import Any

from tailsess import log
from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.destination import Destination
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.sink import Feed

BATCH_BYTES = 1 << 15
PAUSE_SECONDS = 0.002
"""Between full batches, so that a backlog does not overrun the receiver's buffer in one burst."""


class UdpSink(BaseSink):
    def __init__(self, destination: Destination, encoder: Encoder) -> None:
        super().__init__(destination.name)
        self._destination = destination
        self._encoder = encoder
        self._peer: Any = None

    async def run(self, feed: Feed) -> None:
        while await feed.read(feed.cursor, 1):
            try:
                with await self._connect() as connection:
                    return await self._send(feed, connection)
            except OSError as error:
                self.failed(describe(error))
                await self.back_off()

    async def _connect(self) -> socket.socket:
        place = self._destination
        found = await asyncio.get_running_loop().getaddrinfo(
            place.address, place.port, type=socket.SOCK_DGRAM
        )
        # No answer tells which of a name's addresses listens, and most receivers bind IPv4 alone.
        family, kind, _, _, self._peer = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        connection = socket.socket(family, kind)
        connection.setblocking(False)
        return connection

    async def _send(self, feed: Feed, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        while lines := await feed.read(feed.cursor, BATCH_BYTES):
            for datagram in self._encoder.encode(lines).split(b"\n")[:-1]:
                try:
                    await loop.sock_sendto(connection, datagram + b"\n", self._peer)
                except OSError as error:
                    if error.errno != errno.EMSGSIZE:
                        raise
                    kept = await feed.set_aside(datagram + b"\n")
                    log.error("A record is too long for a datagram", sink=self.name, kept_in=kept)
            feed.advance(feed.cursor + len(lines))
            self.recovered()
            if feed.backlog:
                await asyncio.sleep(PAUSE_SECONDS)
