"""A tally as it is stored and sent between daemons: MessagePack maps, so that fields can be added."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MOST_EXPORTED = 48
"""Periods in one `Export`."""

Count = Annotated[int, Meta(ge=0)]


class Counts(Struct, omit_defaults=True, gc=False):
    """A period's plain figures, as `overview.Period` describes them."""

    unique_users: Count = 0
    exact: bool = True
    clicks: Count = 0
    impressions: Count = 0
    requests: Count = 0
    bot_requests: Count = 0
    sessions: Count = 0
    bounces: Count = 0
    suspect_sessions: Count = 0
    bot_sessions: Count = 0


PackedRanking = tuple[dict[bytes, Count], dict[bytes, Count], Count]


class PackedTally(Struct, omit_defaults=True, gc=False):
    version: Literal[1]
    counts: Counts
    hashes: bytes = b""
    sketch: bytes = b""
    pages: Count = 0
    paged_sessions: Count = 0
    seconds: float = 0.0
    squared_seconds: float = 0.0
    durations: dict[Count, Count] = {}
    rankings: dict[str, PackedRanking] = {}


class Export(Struct):
    """What `GET /sketches` answers."""

    daemon: str
    """Tells one running daemon from another."""
    hashing: str
    """Two daemons give one user the same hash only if this is equal."""
    time: Count
    """Its log time."""
    tallies: dict[int, bytes]
    """Each an encoded `PackedTally`, by its period's start in microseconds."""
