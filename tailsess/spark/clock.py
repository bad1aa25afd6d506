"""Log time for one shard of a stream. Every shard sees every run's stamps, so all keep the same time."""

from collections.abc import Sequence

from msgspec import Struct

from tailsess.config.option import SECOND
from tailsess.spark.messages import Piece

LONGEST_IDLE = 25 * 3600 * SECOND
"""A daily file still arrives within this on the day that the clocks go back."""


class Clock(Struct):
    """Its fields are part of the checkpoint's format."""

    reached: int
    """The newest stamp that has been borne out."""
    last: int
    """The newest last line of the latest micro-batch, which the next may bear out."""
    heard: int
    """The wall time of that micro-batch."""
    idle: int = 0

    def hear(self, pieces: Sequence[Piece], wall: int, idle: int | None, slack: int) -> None:
        last = max(piece.last for piece in pieces)
        on_time = last <= self.reached + wall - self.heard + slack
        borne_out = [piece.span[1] for piece in pieces if piece.span]
        self.reached = max(self.reached, last if on_time else min(last, self.last), *borne_out)
        self.last, self.heard = last, wall
        # Between two files that each hold an hour, an hour of silence says nothing about visitors.
        self.idle = max(self.idle, min(2 * _widest_file(pieces), LONGEST_IDLE)) if idle is None else idle

    def log_time(self, wall: int) -> int:
        return self.reached + max(0, wall - self._runs_from())

    def wall_at(self, log_time: int) -> int:
        return self._runs_from() + log_time - self.reached

    def _runs_from(self) -> int:
        return self.heard + self.idle + SECOND  # A stamp in whole seconds can be that much behind.


def start_clock(pieces: Sequence[Piece], wall: int) -> Clock:
    first = min(piece.span[0] if piece.span else piece.last for piece in pieces)
    return Clock(first, first, wall)


def _widest_file(pieces: Sequence[Piece]) -> int:
    stamps: dict[str, list[int]] = {}
    for piece in pieces:
        if piece.is_file and piece.span:
            stamps.setdefault(piece.source, []).extend(piece.span)
    return max((max(some) - min(some) for some in stamps.values()), default=0)
