"""Every syslog address, as one source."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from tailsess.sources.funnel import Channel, Funnel
from tailsess.sources.source import Round
from tailsess.sources.syslog.address import Address, listen
from tailsess.sources.syslog.datagrams import Datagrams
from tailsess.sources.syslog.streams import PREFIX, Streams

RETURN = 6.0
"""Seconds that a restart waits for the senders that were connected, so that their backlogs merge by time."""
FIRST_WORDS = 0.5
RECHECK = 0.05
_CONNECTIONS = "connections"


class SyslogSource:
    space = "syslog"

    def __init__(self, addresses: Sequence[Address]) -> None:
        self._addresses = addresses
        self._cleanup = ExitStack()
        self._datagrams: list[Datagrams] = []
        self._absentees = Channel("syslog", scope=None)
        self._timer: asyncio.TimerHandle | None = None

    async def open(self, saved: Mapping[str, bytes], wake: Callable[[], None]) -> None:
        self._loop, self._wake = asyncio.get_running_loop(), wake
        self._funnel = Funnel(saved)
        self._first_chunks = self._funnel.resume(lambda stream: not stream.startswith(PREFIX))
        self._streams = Streams(self._funnel)
        self._cleanup.callback(self._streams.close)
        self._cleanup.callback(self._loop.remove_reader, self._streams.selector.fileno())
        self._connections = int(saved.get(_CONNECTIONS, 0))
        self._awaited_until = self._loop.time() + (RETURN if self._connections else 0)
        for address in self._addresses:
            self._listen(address)
        wake()

    async def poll(self, wanted: Callable[[str], bool]) -> Round:
        now, streams = self._loop.time(), self._streams
        chunks, self._first_chunks = self._first_chunks, []
        chunks += streams.read(wanted, now)
        for datagrams in self._datagrams:
            chunks += datagrams.read(wanted)
        if len(streams.connections) >= self._connections:
            self._awaited_until = min(self._awaited_until, now + FIRST_WORDS)
        chunks += self._funnel.deliver(self._absentees, (), behind=now < self._awaited_until)
        behind = streams.behind or self._absentees.behind or any(each.queued for each in self._datagrams)
        self._loop.add_reader(streams.selector.fileno(), self._on_readable)
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(RECHECK, self._wake) if behind else None
        return Round(chunks, at_end=not behind)

    def changes(self) -> dict[str, bytes | None]:
        changes = self._funnel.changes()
        if not self._absentees.behind and self._connections != len(self._streams.connections):
            self._connections = len(self._streams.connections)
            changes[_CONNECTIONS] = b"%d" % self._connections
        self._streams.begin_commit()
        return changes

    def committed(self) -> None:
        self._streams.committed()

    def bytes_behind(self) -> dict[str, int]:
        return {each.channel.name: each.queued for each in self._datagrams}

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._cleanup.close()

    def _listen(self, address: Address) -> None:
        listener = self._cleanup.enter_context(listen(address))
        if address.transport == "tcp":
            self._streams.add_listener(listener)
            return
        if address.transport == "unix":
            self._cleanup.callback(_remove, address.place)
        datagrams = Datagrams(listener, address.url, self._funnel)
        self._datagrams.append(datagrams)
        self._loop.add_reader(listener, self._on_datagram, datagrams)
        self._cleanup.callback(self._loop.remove_reader, listener)

    def _on_datagram(self, datagrams: Datagrams) -> None:
        datagrams.receive()
        self._wake()

    def _on_readable(self) -> None:
        self._loop.remove_reader(self._streams.selector.fileno())
        self._wake()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
