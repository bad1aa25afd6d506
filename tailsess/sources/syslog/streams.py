"""Syslog over TCP. A connection is read only when its lines are wanted, so the sender waits."""

import selectors
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from tailsess import log
from tailsess.sessions.chunk import Chunk
from tailsess.sources.envelope import last_time, open_syslog
from tailsess.sources.funnel import Channel, Funnel
from tailsess.sources.source import block_size
from tailsess.sources.syslog.framing import BrokenFraming, Deframer

MOST_CONNECTIONS = 1024
MOST_HELD = 64 << 20
"""Bytes of unfinished messages, over all connections."""
STALE = 10.0
"""A message this many seconds old is part of a backlog, ..."""
PAUSE = 1.0
"""... which is taken to go on until the connection has been silent for this long."""
PREFIX = "tcp:"
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def acknowledge(peer: socket.socket) -> None:
    """Close in good order. Any other end, a crash included, is a reset, and a shipper sends again."""
    with peer, suppress(OSError):
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 0, 0))


class Connection:
    def __init__(self, peer: socket.socket, name: str) -> None:
        self.socket = peer
        self.channel = Channel(name, scope="tcp", gapless=True)
        self.deframer = Deframer()
        self.behind_until = float("-inf")


class Streams:
    def __init__(self, funnel: Funnel) -> None:
        self.selector = selectors.DefaultSelector()
        self.connections: dict[Connection, None] = {}
        self.ended: list[socket.socket] = []
        """To be acknowledged once their lines are committed."""
        self._funnel = funnel
        self._behind: dict[Connection, None] = {}

    @property
    def behind(self) -> bool:
        return bool(self._behind)

    def add_listener(self, listener: socket.socket) -> None:
        self.selector.register(listener, selectors.EVENT_READ, listener)

    def read(self, wanted: Callable[[str], bool], now: float) -> Iterator[Chunk]:
        ready = [key.data for key, _ in self.selector.select(0)]
        if listeners := [each for each in ready if not isinstance(each, Connection)]:
            for listener in listeners:
                self._accept(listener)
            ready = [key.data for key, _ in self.selector.select(0)]
        readable = dict.fromkeys(each for each in ready if isinstance(each, Connection))
        size = block_size(len(readable))
        for connection in readable | self._behind:
            if connection in readable and wanted(connection.channel.latest):
                yield from self._read(connection, size, now)
            else:
                behind = connection in readable or now < connection.behind_until
                yield from self._deliver(connection, b"", 0, behind)

    def close(self) -> None:
        for peer in [*self.ended, *(connection.socket for connection in self.connections)]:
            peer.close()
        self.selector.close()

    def _accept(self, listener: socket.socket) -> None:
        for _ in range(MOST_CONNECTIONS):
            try:
                peer, (host, port, *_) = listener.accept()
            except BlockingIOError:
                return
            except OSError as error:
                log.warning("cannot accept a syslog connection", cause=error.strerror)
                return
            if len(self.connections) >= MOST_CONNECTIONS:
                log.warning("refused a syslog connection: there are too many", limit=MOST_CONNECTIONS)
                peer.close()
                continue
            peer.setblocking(False)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            connection = Connection(peer, f"{PREFIX}{host}:{port}")
            self.connections[connection] = None
            self.selector.register(peer, selectors.EVENT_READ, connection)

    def _read(self, connection: Connection, size: int, now: float) -> list[Chunk]:
        try:
            block = connection.socket.recv(size)
            if not block:
                return self._end(connection)
            messages, too_long = connection.deframer.feed(block)
        except BlockingIOError:
            return []
        except OSError:
            return self._end(connection)
        except BrokenFraming:
            return self._end(connection, "a message does not start with its length")
        if messages:
            sent = last_time(messages)
            connection.behind_until = now + (PAUSE if sent and sent < time.time() - STALE else 0)
        behind = len(block) == size or now < connection.behind_until
        chunks = self._deliver(connection, messages, too_long, behind)
        is_large = connection.deframer.pending > MOST_HELD // MOST_CONNECTIONS
        if is_large and sum(each.deframer.pending for each in self.connections) > MOST_HELD:
            chunks += self._end(connection, "unfinished messages take too much memory")
        return chunks

    def _deliver(self, connection: Connection, messages: bytes, too_long: int, behind: bool) -> list[Chunk]:
        if behind:
            self._behind[connection] = None
        else:
            self._behind.pop(connection, None)
        return self._funnel.deliver(
            connection.channel, open_syslog(messages), behind=behind, too_long=too_long
        )

    def _end(self, connection: Connection, cause: str = "") -> list[Chunk]:
        # Half a message may still read as a request, and its sender may well send the whole of it again.
        if cause or connection.deframer.pending:
            cause = cause or "it ended in the middle of a message, which is dropped"
            log.warning("closed a syslog connection", sender=connection.channel.name, cause=cause)
        self.selector.unregister(connection.socket)
        del self.connections[connection]
        self._behind.pop(connection, None)
        if chunks := self._funnel.end(connection.channel):
            self.ended.append(connection.socket)
        else:
            acknowledge(connection.socket)
        return chunks
