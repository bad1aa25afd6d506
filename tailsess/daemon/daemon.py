"""One daemon's life: restore, run until told to stop, reload on request, and wind down in time."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from msgspec.structs import replace

from tailsess.config.option import SECOND
from tailsess.config.settings import Settings
from tailsess.daemon.clock import Clock
from tailsess.daemon.committer import Committer
from tailsess.daemon.delivery import Delivery
from tailsess.daemon.intake import Intake
from tailsess.daemon.job import Job, Stage
from tailsess.daemon.reader import Reader
from tailsess.daemon.reload import affects_sinks, affects_sources, check_reloadable
from tailsess.errors import TailsessError
from tailsess.service import Handle, Service
from tailsess.sessions.session import END_OF_INPUT, SHUTDOWN
from tailsess.sinks.sink import Sink
from tailsess.sources.source import Source
from tailsess.status import Status
from tailsess.store.store import Store

S = TypeVar("S", bound=Stage)

STOP_GRACE = 4 * SECOND
"""How long a stop waits for a full disk."""


class Daemon(Generic[S]):
    """Make it on the loop that will run it. It is the `Handle` of its services."""

    def __init__(
        self,
        job: Job[S],
        settings: Settings,
        store: Store,
        services: Sequence[Service] = (),
        clock: Clock | None = None,
    ) -> None:
        self.pipeline = job.stage
        self.settings = settings
        self.outlives_input = False
        """Whether to keep running, for the services' sake, after standard input has ended."""
        self.ready = asyncio.Event()
        self.stopping = asyncio.Event()
        self._job = job
        self._store = store
        self._services = services
        self._clock = clock or Clock()
        self._started = self._clock.now()
        self._intake = Intake(job.stage, self._clock)
        self._committer = Committer(store, self._intake, self._clock)
        self._reader = Reader(self._intake, self._committer, store, self._clock)
        self._delivery = Delivery(self._committer.outbox, self._clock, self._task_ended)
        self._vital = asyncio.TaskGroup()
        """Reading and committing. If either fails, the daemon ends at once, as in a crash."""
        self._steering = asyncio.Lock()
        self._reading: asyncio.Task[None] | None = None
        self._serving: list[asyncio.Task[None]] = []
        self._stop_asked: int | None = None
        self._failure: BaseException | None = None

    async def run(self) -> None:
        try:
            await self._start()
            async with self._vital:
                committing = self._vital.create_task(self._committer.run())
                self.ready.set()
                self._resume_reading()
                await self.stopping.wait()
                await self._wind_down()
                committing.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await self._cancel_services()
            await self._delivery.cancel()
            await self._intake.close()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stop_asked = self._stop_asked or self.now()
        self.stopping.set()

    async def _start(self) -> None:
        sources, sinks = self._job.make_sources(self.settings), self._job.make_sinks(self.settings)
        self._intake.restore(self._store)
        await self._intake.open(sources, self._store, self._reader.wake)
        await self._remember(sinks)
        self._delivery.start(sinks)
        self._reader.spool_limit = self.settings.spool_limit
        handle: Handle = self  # type: ignore[assignment]  # Only a daemon of sessions has services.
        self._serving = [asyncio.create_task(service(handle)) for service in self._services]
        for task in self._serving:
            task.add_done_callback(self._task_ended)

    async def _remember(self, sinks: list[Sink]) -> None:
        destinations = [*(sink.name for sink in sinks), self.settings.listen]
        await self._store.remember([name for name in destinations if name and name != "-"])

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            if not isinstance(task.exception(), BrokenPipeError):
                self._failure = self._failure or task.exception()
            self.stop()

    def _resume_reading(self) -> None:
        self._reading = self._vital.create_task(self._read())

    async def _read(self) -> None:
        await self._reader.run()
        self.pipeline.finish(END_OF_INPUT)
        self._committer.after_round(hurry=True)
        if not self.outlives_input:
            self.stopping.set()

    async def _halt_reading(self) -> None:
        async with self._intake.between_rounds:
            if self._reading:
                self._reading.cancel()
                await asyncio.wait([self._reading])

    async def reload(self, settings: Settings) -> None:
        """Take on new settings, or raise and go on with the old ones."""
        await self.ready.wait()
        async with self._steering:
            check_reloadable(self.settings, settings, keeps_state=bool(self._store.folder))
            sinks = self._job.make_sinks(settings)
            sources = self._job.make_sources(settings) if affects_sources(self.settings, settings) else None
            await self._remember(sinks)
            await self._halt_reading()
            try:
                await self._reconfigure(settings, sources)
            finally:
                self._resume_reading()
            old, self.settings = self.settings, settings
            self._reader.spool_limit = settings.spool_limit
            if affects_sinks(old, settings):
                asked = self.now()
                await self._delivery.drain(lambda: asked)
                self._delivery.start(sinks)

    async def _reconfigure(self, settings: Settings, sources: list[Source] | None) -> None:
        try:
            if sources is not None:
                await self._read_from(sources)
            self._job.reconfigure(settings)
        except (TailsessError, OSError):
            if sources is not None:
                await self._read_from(self._job.make_sources(self.settings))
            raise

    async def _read_from(self, sources: list[Source]) -> None:
        await self.commit()  # New sources start from the saved positions.
        await self._intake.open(sources, self._store, self._reader.wake)

    async def _wind_down(self) -> None:
        await self._steering.acquire()  # For good: no reload from here on.
        await self._halt_reading()
        if not self._store.folder and (self._committer.outbox.feeds or self._committer.listeners):
            self.pipeline.finish(SHUTDOWN)
        await self._commit_in_time()
        await self._cancel_services()
        await self._delivery.drain(lambda: self._stop_asked)
        await self._commit_in_time()

    async def _commit_in_time(self) -> None:
        commit = asyncio.create_task(self.commit())
        try:
            while not (await asyncio.wait([commit], timeout=0.1))[0]:
                if self._committer.problem and self.now() > (self._stop_asked or self.now()) + STOP_GRACE:
                    raise TailsessError(
                        f"{self._committer.problem}\nThe next start goes on from the last commit."
                    )
        finally:
            commit.cancel()

    async def _cancel_services(self) -> None:
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def now(self) -> int:
        return self._clock.now()

    async def commit(self) -> None:
        await self._committer.commit()

    @contextmanager
    def subscribe(self, listener: Callable[[bytes], None]) -> Iterator[None]:
        self._committer.listeners.append(listener)
        try:
            yield
        finally:
            self._committer.listeners.remove(listener)

    def stuck_for(self) -> int:
        """How long a read or a write has been waiting for the disk. A pause is not being stuck."""
        now = self.now()
        return now - min(self._reader.reading_since or now, self._committer.writing_since or now)

    def status(self) -> Status:
        lags = sorted(self._committer.lags)
        sources = self._intake.sources
        return replace(
            self._job.figures(),
            now=self.now(),
            started=self._started,
            close_lag=lags[len(lags) * 99 // 100] if lags else None,
            catching_up=self._reader.catching_up,
            bytes_behind={label: size for s in sources for label, size in s.bytes_behind().items()},
            sinks=self._delivery.statuses(),
            paused=self._committer.problem or self._reader.paused,
            state_dir=str(self._store.folder) if self._store.folder else None,
        )
