"""Syslog over TCP. A connection is read only when its lines are wanted, so the sender waits."""

import selectors
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from tailsess import log
from tailsess.formats.lines import MAX_LINE
from tailsess.sessions.chunk import Chunk
from tailsess.sources.envelope import is_shipped, last_time, open_syslog
from tailsess.sources.funnel import Channel, Funnel
from tailsess.sources.source import FULL_BUFFER, block_size
from tailsess.sources.syslog.framing import BrokenFraming, Deframer

MOST_CONNECTIONS = 1024
MOST_HELD = 64 << 20
"""Bytes of unfinished messages, over all connections."""
STALE = 10.0
"""A message this many seconds old is part of a backlog, ..."""
PAUSE = 1.0
"""... which is taken to go on until the connection has been silent for this long."""
PREFIX = "tcp:"


class Connection:
    def __init__(self, peer: socket.socket, name: str) -> None:
        self.socket = peer
        self.channel = Channel(name, scope="tcp", gapless=True)
        self.deframer = Deframer()
        self.behind_until = float("-inf")
        self.received = 0
        self.from_shipper: bool | None = None

    def greet(self) -> None:
        """Before anything is read, tell a shipper that it will hear what is committed."""
        with suppress(OSError):
            self.from_shipper = is_shipped(self.socket.recv(1024, socket.MSG_PEEK))
            self.acknowledge(0)

    def acknowledge(self, size: int) -> None:
        if self.from_shipper:
            with suppress(OSError):
                self.socket.send(b"committed %d\n" % size)


class Streams:
    def __init__(self, funnel: Funnel) -> None:
        self.selector = selectors.DefaultSelector()
        self.connections: dict[Connection, None] = {}
        self._ended: set[Connection] = set()
        """Shippers that wait for their last acknowledgement."""
        self._unsaved: set[Connection] = set()
        self._saving: list[tuple[Connection, int, bool]] = []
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
            if connection.from_shipper is None:
                connection.greet()
            if connection in readable and wanted(connection.channel.latest):
                yield from self._read(connection, size, now)
            else:
                behind = connection in readable or now < connection.behind_until
                yield from self._deliver(connection, b"", 0, behind)

    def begin_commit(self) -> None:
        unsaved, self._unsaved = self._unsaved, set()
        self._saving += [
            (each, each.received - each.deframer.pending, each in self._ended) for each in unsaved
        ]

    def committed(self) -> None:
        saved, self._saving = self._saving, []
        for connection, size, has_ended in saved:
            connection.acknowledge(size)
            if has_ended:
                self._ended.remove(connection)
                connection.socket.close()

    def close(self) -> None:
        for connection in [*self._ended, *self.connections]:
            connection.socket.close()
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
            if len(self.connections) + len(self._ended) >= MOST_CONNECTIONS:
                log.warning("refused a syslog connection: there are too many", limit=MOST_CONNECTIONS)
                peer.close()
                continue
            peer.setblocking(False)
            connection = Connection(peer, f"{PREFIX}{host}:{port}")
            self.connections[connection] = None
            self.selector.register(peer, selectors.EVENT_READ, connection)

    def _read(self, connection: Connection, size: int, now: float) -> list[Chunk]:
        try:
            block = connection.socket.recv(size)
            if not block:
                return self._end(connection)
            messages, too_long = connection.deframer.feed(block)
            connection.received += len(block)
            self._unsaved.add(connection)
        except BlockingIOError:
            return []
        except OSError:
            return self._end(connection)
        except BrokenFraming:
            return self._end(connection, "a message does not start with its length")
        if messages:
            sent = last_time(messages)
            connection.behind_until = now + (PAUSE if sent and sent < time.time() - STALE else 0)
        behind = len(block) >= min(size, FULL_BUFFER) or now < connection.behind_until
        chunks = self._deliver(connection, messages, too_long, behind)
        is_large = connection.deframer.pending > MOST_HELD // MOST_CONNECTIONS
        if is_large and sum(min(each.deframer.pending, MAX_LINE) for each in self.connections) > MOST_HELD:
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
        if connection.from_shipper:
            self._ended.add(connection)
            self._unsaved.add(connection)
        else:
            connection.socket.close()
        return self._funnel.end(connection.channel)
