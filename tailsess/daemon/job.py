"""What a daemon does with the lines it reads. `run` makes sessions of them, and `ship` forwards them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from tailsess.config.settings import Settings
from tailsess.sessions.chunk import Chunk
from tailsess.sinks.sink import Sink
from tailsess.sources.source import Source
from tailsess.status import Status


class Changes(Protocol):
    @property
    def values(self) -> Mapping[str, Mapping[str, bytes | None]]: ...
    @property
    def journal(self) -> bytes: ...
    @property
    def journal_number(self) -> int: ...
    @property
    def keep_from(self) -> int: ...


class Stage(Protocol):
    """The part of `sessions.pipeline.Pipeline` that the daemon drives; see there. No I/O and no clock."""

    def wants(self, stream: str, /) -> bool: ...
    def feed(self, chunk: Chunk, wall: int, /) -> None: ...
    def drain(self, wall: int, /) -> None: ...
    def tick(self, wall: int, /) -> None: ...
    def next_tick(self) -> int | None: ...
    def finish(self, reason: str, /) -> None: ...
    def shift_wall(self, delta: int, /) -> None: ...
    def take_records(self) -> bytes: ...
    def take_notices(self) -> Sequence[tuple[str, str, dict[str, object]]]: ...
    def changes(self) -> Changes: ...
    def restore(
        self, values: dict[str, dict[str, bytes]], journal: Iterable[tuple[int, bytes]], /
    ) -> None: ...


S_co = TypeVar("S_co", bound=Stage, covariant=True)


class Job(Protocol[S_co]):
    @property
    def stage(self) -> S_co: ...

    def make_sources(self, settings: Settings) -> list[Source]:
        """Opens nothing. Raises UsageError for bad settings."""

    def make_sinks(self, settings: Settings) -> list[Sink]:
        """Opens nothing. Raises UsageError for bad settings."""

    def reconfigure(self, settings: Settings) -> None:
        """Change the stage for a reload, or raise TailsessError and change nothing."""

    def figures(self) -> Status:
        """The stage's counts. The daemon fills in the rest."""
