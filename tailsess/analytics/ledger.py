"""The tally of every hour and day: a few in memory, the rest in an archive.

A busy hour's tally is too large to write at every commit. So a commit writes only what is new, to a journal,
and now and then a checkpoint moves the periods in memory to the archive and empties the journal.
"""

from collections.abc import Iterator
from typing import Protocol, TypeVar

from msgspec import MsgspecError, msgpack

from tailsess.analytics.packed import Counts, PackedTally
from tailsess.analytics.periods import DAY, HOUR, cover, floor
from tailsess.analytics.tally import Tally, unpack_tally
from tailsess.errors import TailsessError

T = TypeVar("T")

PERIODS_IN_MEMORY = 24
JOURNAL_ENTRIES = 256
JOURNAL_BYTES = 4 << 20
_LOOKED_UP_HOURS = 10_000

# A period's counts are also archived by themselves, so that a chart need not read any sketch.
_TALLY, _COUNTS = "tally", "counts"


class Archive(Protocol):
    def read(self, first: str, last: str) -> dict[str, bytes]:
        """The values named from `first` to `last` inclusive, with everything written so far."""

    def write(self, values: dict[str, bytes | None]) -> None:
        """None deletes."""


def _name(part: str, unit: int, start: int) -> str:
    return f"{part}/{'hour' if unit == HOUR else 'day'}/{start // unit:08d}"


def _decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgpack.decode(data, type=kind)
    except MsgspecError as error:
        raise TailsessError(
            f"The stored hourly figures are damaged or from a newer release ({error}): "
            "upgrade tailsess, or restore the state folder from a backup."
        ) from None


class Ledger:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._held: dict[tuple[int, int], Tally] = {}
        """By unit and start, the whole tally of each period that changed since the last checkpoint."""
        self._looked_up: dict[int, Counts] = {}
        self._unsaved: list[bytes] = []
        self._journal: list[str] = []
        self._journal_bytes = 0
        self._obsolete: list[str] = []

    def add(self, hour: int, news: Tally) -> None:
        self._merge(hour, news)
        entry = msgpack.encode((hour, news.pack()))
        self._unsaved.append(entry)
        self._journal_bytes += len(entry)
        if (
            len(self._held) > PERIODS_IN_MEMORY
            or len(self._journal) >= JOURNAL_ENTRIES
            or self._journal_bytes > JOURNAL_BYTES
        ):
            self._checkpoint()

    def journal_changes(self) -> dict[str, bytes | None]:
        """To be committed together with what has been written to the archive."""
        changes: dict[str, bytes | None] = dict.fromkeys(self._obsolete)
        self._obsolete = []
        if self._unsaved:
            self._journal.append(f"{len(self._journal):04d}")
            changes[self._journal[-1]] = msgpack.encode(self._unsaved)
            self._unsaved = []
        return changes

    def restore(self, journal: dict[str, bytes]) -> None:
        for name, value in sorted(journal.items()):
            self._journal.append(name)
            self._journal_bytes += len(value)
            for entry in _decode(value, list[bytes]):
                hour, packed = _decode(entry, tuple[int, PackedTally])
                self._merge(hour, unpack_tally(packed))

    def counts(self, unit: int, start: int, end: int) -> dict[int, Counts]:
        """By start, for those periods from `start` up to `end` that have anything."""
        held = {
            at: tally.counts()
            for (size, at), tally in self._held.items()
            if size == unit and start <= at < end
        }
        stored = self._archive.read(_name(_COUNTS, unit, start), _name(_COUNTS, unit, end - unit))
        return {int(name[-8:]) * unit: _decode(value, Counts) for name, value in stored.items()} | held

    def hour_counts(self, start: int) -> Counts:
        """Remembered, because reading the archive has to wait for a commit that is under way."""
        if held := self._held.get((HOUR, start)):
            return held.counts()
        if start not in self._looked_up:
            if len(self._looked_up) >= _LOOKED_UP_HOURS:
                self._looked_up.clear()
            self._looked_up[start] = self.counts(HOUR, start, start + HOUR).get(start) or Counts()
        return self._looked_up[start]

    def tally(self, unit: int, start: int) -> Tally:
        """To read, not to change."""
        if held := self._held.get((unit, start)):
            return held
        name = _name(_TALLY, unit, start)
        stored = self._archive.read(name, name)
        return unpack_tally(_decode(stored[name], PackedTally)) if stored else Tally()

    def parts(self, start: int, end: int) -> Iterator[Tally]:
        """Tallies that together make up these whole hours. Each is read only when it is asked for."""
        for unit, first, last in cover(start, end):
            for at in sorted(self.counts(unit, first, last)):
                yield self.tally(unit, at)

    def forget_day(self, day: int) -> None:
        if any(floor(start, DAY) == day for _, start in self._held):
            self._checkpoint()  # Or the journal would bring it back.
        self._looked_up.clear()
        periods = [(DAY, day), *((HOUR, hour) for hour in range(day, day + DAY, HOUR))]
        self._archive.write({_name(part, *period): None for period in periods for part in (_TALLY, _COUNTS)})

    def _merge(self, hour: int, news: Tally) -> None:
        for period in (HOUR, hour), (DAY, floor(hour, DAY)):
            self._held[period] = tally = self.tally(*period)
            tally.merge(news)
        self._looked_up.pop(hour, None)

    def _checkpoint(self) -> None:
        for period, tally in self._held.items():
            packed = tally.pack()
            parts = {_TALLY: packed, _COUNTS: packed.counts}
            self._archive.write({_name(part, *period): msgpack.encode(parts[part]) for part in parts})
        self._obsolete += self._journal
        self._held, self._unsaved, self._journal, self._journal_bytes = {}, [], [], 0
