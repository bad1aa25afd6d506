"""What travels from the reading tasks to the shards, and from the shards to the job's output."""

from collections import Counter
from typing import Any

from msgspec import Struct

RECORDS = "records"
TALLY = "tally"
ACCOUNT = "account"

Result = tuple[str, bytes]
"""One of the kinds above, and its data: JSON lines, an hour with its packed tally, or an `Account`."""


class Piece(Struct, array_like=True):
    """One shard's share of a run of lines. Every shard gets one, even if empty, to learn the time."""

    source: str
    """Pieces of one source are read in the order of `place`. Sources are merged by time."""
    place: tuple[int, int]
    requests: list[Any] | None = None
    span: tuple[int, int] | None = None
    """The oldest and newest stamps of the whole run, leaving out strays."""
    last: int = 0
    """The stamp of the run's last line."""
    is_file: bool = False
    results: list[Result] = []
    """To be passed on as they are."""


class Account(Struct):
    """What became of some lines."""

    lines: int = 0
    requests: int = 0
    late: int = 0
    skipped: dict[str, int] = {}
    passed_over: dict[str, int] = {}
    unreadable: list[str] = []

    def add(self, other: "Account") -> None:
        self.lines += other.lines
        self.requests += other.requests
        self.late += other.late
        self.skipped = dict(Counter(self.skipped) + Counter(other.skipped))
        self.passed_over = dict(Counter(self.passed_over) + Counter(other.passed_over))
        self.unreadable += other.unreadable
