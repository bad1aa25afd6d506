"""A source, a stage and a sink simple enough to see the daemon's own behaviour through."""

import asyncio
import functools
from contextlib import asynccontextmanager
from types import SimpleNamespace

from tailsess.config.settings import Settings
from tailsess.daemon.clock import Clock
from tailsess.daemon.daemon import Daemon
from tailsess.errors import UsageError
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sources.source import Round
from tailsess.status import Status
from tailsess.store.store import open_store
from tests.daemon.virtual import run_virtually


def virtual(test):
    def run(*arguments, **fixtures):
        run_virtually(asyncio.wait_for(test(*arguments, **fixtures), 3600))

    return functools.wraps(test)(run)


def numbered(first, last):
    return [b"line %04d\n" % number for number in range(first, last)]


class ListSource:
    """Hands over ten lines of the world's log at a time."""

    space = "list"

    def __init__(self, world):
        self.world = world

    async def open(self, saved, wake):
        self.position = self.saved = int(saved.get("position", 0))
        self.world.wake = wake

    async def poll(self, wanted):
        self.world.polls += 1
        lines = self.world.log[self.position : self.position + 10] if wanted("log") else []
        self.position += len(lines)
        at_end = self.position == len(self.world.log)
        await asyncio.sleep(0.001)  # Its position is now ahead of the stage.
        if b"poison\n" in lines:
            raise OSError(5, "Input/output error")
        chunk = Chunk("log", "log", b"".join(lines), Progress.AT_END if at_end else Progress.MORE)
        return Round([chunk] if lines else [], at_end, at_end and self.world.closed)

    def changes(self):
        before, self.saved = self.saved, self.position
        return {"position": b"%d" % self.position} if before != self.position else {}

    def committed(self):
        self.world.acknowledged = self.saved

    def bytes_behind(self):
        return {"log": sum(map(len, self.world.log[self.position :]))}

    async def close(self):
        pass


class EchoStage:
    """Every line is a record. It also writes one when its alarm is due, and one when it is finished."""

    def __init__(self):
        self.records = b""
        self.alarm = None
        self.finished = False

    def wants(self, stream):
        return True

    def feed(self, chunk, wall):
        self.records += chunk.data

    def drain(self, wall):
        pass

    def tick(self, wall):
        if self.alarm is not None and wall >= self.alarm:
            self.records, self.alarm = self.records + b"alarm\n", None

    def next_tick(self):
        return self.alarm

    def finish(self, reason):
        if not self.finished:
            self.records, self.finished = self.records + reason.encode() + b"\n", True

    def shift_wall(self, delta):
        pass

    def take_records(self):
        records, self.records = self.records, b""
        return records

    def take_notices(self):
        return []

    def changes(self):
        return SimpleNamespace(values={}, journal=b"", journal_number=0, keep_from=0)

    def restore(self, values, journal):
        pass


class ListSink:
    def __init__(self, name, world):
        self.name = name
        self.world = world

    @property
    def problem(self):
        return "down" if self.name in self.world.down else None

    async def run(self, feed):
        while lines := await feed.read(feed.cursor, 100):
            while self.problem or self.name in self.world.stuck:
                await asyncio.sleep(0.5)
            if self.world.sink_error:
                raise self.world.sink_error
            self.world.received.setdefault(self.name, []).extend(lines.splitlines(True))
            feed.advance(feed.cursor + len(lines))
            await asyncio.sleep(self.world.sink_delay)


class World:
    """What outlives a daemon. It is also each daemon's job."""

    def __init__(self, folder):
        self.folder = folder
        self.log, self.received = [], {}
        self.down, self.stuck = set(), set()
        self.closed = False
        self.sink_error = None
        self.sink_delay = self.polls = self.acknowledged = 0
        self.wake = lambda: None

    def write(self, lines):
        self.log += lines
        self.wake()

    def make_sources(self, settings):
        return [ListSource(self)]

    def make_sinks(self, settings):
        return [ListSink(name, self) for name in settings.output]

    def reconfigure(self, settings):
        if settings.rules:
            raise UsageError("bad rules")

    def figures(self):
        return Status()

    @asynccontextmanager
    async def daemon(self, *output, services=(), **options):
        """Running, and stopped at the end as by a signal."""
        self.stage, loop = EchoStage(), asyncio.get_running_loop()
        with open_store(self.folder) as self.store:
            daemon = Daemon(self, Settings(output=output, **options), self.store, services, Clock(loop.time))
            self.running = asyncio.create_task(daemon.run())
            try:
                await daemon.ready.wait()
                yield daemon
            finally:
                daemon.stop()
                await self.running
