"""The sources and the stage that they feed, which must always be saved as of the same line."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from tailsess import log
from tailsess.config.option import SECOND
from tailsess.daemon.clock import Clock
from tailsess.daemon.job import Stage
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sources.source import Source
from tailsess.store.store import Store
from tailsess.store.transaction import Transaction

PIPE_SPACES = ("stdin", "pipe:")
"""A pipe cannot be opened again at a position, so a reload leaves it open."""
CLOCK_SPACE = "clock"


class Outcome(NamedTuple):
    moved: bool
    """Some source handed something over."""
    at_end: bool
    exhausted: bool


def _nothing(stream: str) -> bool:
    return False


class Intake:
    def __init__(self, stage: Stage, clock: Clock) -> None:
        self.stage = stage
        self.sources: list[Source] = []
        self.between_rounds = asyncio.Lock()
        """Held by a round, during which a source's position can be ahead of what the stage has seen."""
        self._clock = clock
        self._awaited: dict[str, str] = {}
        """Labels of the streams that the stage expects more from."""
        self._saving: list[Source] = []
        self._saved_step = 0

    def restore(self, store: Store) -> None:
        values, journal = store.load()
        self.stage.restore(values, journal)
        if saved := values.get(CLOCK_SPACE, {}).get("last"):
            last, self._saved_step = map(int, saved.split())
            # The last run's clock ignored any step of the system clock, and this run's includes it. Nor can
            # the last commit lie in the future, as it would seem to after the clock was set back.
            if shift := min(self._saved_step * SECOND, self._clock.now() - last):
                self.stage.shift_wall(shift)

    async def open(self, sources: list[Source], store: Store, wake: Callable[[], None]) -> None:
        """In place of any that are open, whose positions must have been committed."""
        async with self.between_rounds:
            pipes = {source.space for source in sources if source.space.startswith(PIPE_SPACES)}
            kept = [source for source in self.sources if source.space in pipes]
            self.sources = [source for source in self.sources if source not in kept]
            await self.close()
            self.sources = kept
            self._stop_awaiting()
            for source in sources:
                if not any(source.space == other.space for other in kept):
                    try:
                        await source.open(store.values(source.space), wake)
                    except BaseException:
                        await source.close()
                        raise
                    self.sources.append(source)

    async def close(self) -> None:
        closing, self.sources = self.sources, []
        await asyncio.gather(*(source.close() for source in closing))

    def _stop_awaiting(self) -> None:
        """A stream whose source has been closed must not hold the others back."""
        for stream, label in self._awaited.items():
            self.stage.feed(Chunk(stream, label, b"", Progress.AT_END), self._clock.now())
        self._awaited.clear()

    async def read_round(self, *, paused: bool = False) -> Outcome:
        """While `paused`, sources hand over no lines, but get to notice rotations and hold on to files."""
        wanted = _nothing if paused else self.stage.wants
        # A round that fails keeps the lock, so that its half-done work can never be committed.
        await self.between_rounds.acquire()
        # Only what was written before this moment is sure to have been read when the polls return.
        before = self._clock.now()
        rounds = [await source.poll(wanted) for source in self.sources]
        after = self._clock.now()
        for polled in rounds:
            for chunk in polled.chunks:
                self._feed(chunk, after)
        self.stage.drain(after)
        if at_end := not paused and all(polled.at_end for polled in rounds):
            self.stage.tick(before)
        self.between_rounds.release()
        exhausted = bool(rounds) and all(polled.exhausted for polled in rounds)
        return Outcome(any(polled.chunks for polled in rounds), at_end, exhausted)

    def _feed(self, chunk: Chunk, wall: int) -> None:
        if chunk.written is not None:  # A file's time follows a system clock that was set back.
            chunk = chunk._replace(written=chunk.written - min(0, self._clock.step()) * SECOND)
        self.stage.feed(chunk, wall)
        if chunk.progress is Progress.MORE:
            self._awaited[chunk.stream] = chunk.label
        else:
            self._awaited.pop(chunk.stream, None)

    def take_records(self) -> bytes:
        """Also logs what the stage has to say."""
        for level, message, details in self.stage.take_notices():
            log.emit(level, message, details)
        return self.stage.take_records()

    def changes(self) -> Transaction:
        """Only between rounds."""
        changes = self.stage.changes()
        values = {space: dict(named) for space, named in changes.values.items()}
        self._saving = list(self.sources)
        for source in self._saving:
            values.setdefault(source.space, {}).update(source.changes())
        step = self._clock.step()
        if step != self._saved_step or changes.journal or any(values.values()):
            self._saved_step = step
            values[CLOCK_SPACE] = {"last": b"%d %d" % (self._clock.now(), step)}
        return Transaction(
            values=values,
            journal=changes.journal,
            journal_number=changes.journal_number,
            keep_journal_from=changes.keep_from,
        )

    def committed(self) -> None:
        for source in self._saving:
            if source in self.sources:
                source.committed()
