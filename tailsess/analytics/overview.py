"""What the API, `top`, the page and `report` show. Durations are in seconds, and periods are in UTC.

Paths, referrers and everything in a record are a stranger's text.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tailsess.status import Status

Record = dict[str, Any]
"""A `session` record, with the fields it has in the output."""

Sort = Literal["newest", "closing", "longest", "pages"]
Who = Literal["all", "people", "bots"]


class Query(Struct, frozen=True, kw_only=True):
    """Its fields are also the parameters of `GET /overview`."""

    search: Annotated[str, Meta(max_length=200)] = ""
    """Keeps the sessions with this text, in any case, in their key, entry, exit, referrer or bot's name."""
    who: Who = "all"
    sort: Sort = "newest"
    """Of those online: by latest request, nearest close, duration or page views."""
    limit: Annotated[int, Meta(ge=0, le=500)] = 100
    """Rows in each list of sessions."""
    hours: Annotated[int, Meta(ge=1, le=744)] = 48
    days: Annotated[int, Meta(ge=1, le=366)] = 30
    window: Annotated[int, Meta(ge=0, le=366)] = 7
    """How many days, up to the present one, the statistics cover. 0 is all that there is."""


class Period(Struct, frozen=True, kw_only=True):
    """A request counts where its time falls. A session counts once closed, where its start falls."""

    start: datetime
    end: datetime
    unique_users: int = 0
    exact: bool = True
    """False when `unique_users` is a sketch's estimate."""
    clicks: int = 0
    impressions: int = 0
    """Page views. Like the two above, without bots."""
    requests: int = 0
    """Everyone's."""
    bot_requests: int = 0
    sessions: int = 0
    """People's: those with no `bot`."""
    bounces: int = 0
    suspect_sessions: int = 0
    """Those among `sessions` that behave like a bot."""
    bot_sessions: int = 0


class Bar(Struct, frozen=True):
    """Sessions that last longer than the previous bar's `high`, and no longer than this one's."""

    label: str
    high: float | None
    count: int


class Durations(Struct, frozen=True, kw_only=True):
    mean: float | None = None
    variance: float | None = None
    stddev: float | None = None
    median: float | None = None
    quantiles: dict[str, float] = {}
    """Keyed "0.9" and so on. Like the median, within 1%."""
    histogram: list[Bar] = []


class Ranked(Struct, frozen=True):
    name: str
    count: int


class Statistics(Struct, frozen=True, kw_only=True):
    """Of people's closed sessions, but for `bots`."""

    total: Period
    bounce_rate: float | None = None
    """From 0 to 1."""
    pages_per_session: float | None = None
    duration: Durations = Durations()
    entries: list[Ranked] = []
    exits: list[Ranked] = []
    referrers: list[Ranked] = []
    bots: list[Ranked] = []
    undercount: int = 0
    """The most by which a count in the top lists can be short."""


class Series(Struct, frozen=True):
    total: Period
    periods: list[Period]
    """Oldest first and without gaps."""


class Visit(Struct, frozen=True):
    record: Record
    """For an open session, as it would be written now, without a reason."""
    client: str
    software: str
    closes_in: float | None = None
    timeout: float | None = None


class Online(Struct, frozen=True, kw_only=True):
    people: int = 0
    bots: int = 0
    matching: int = 0
    """How many open sessions the query keeps."""
    complete: bool = True
    """False until all open sessions have been looked at for this query, a slice with each call."""
    sessions: list[Visit] = []


class Overview(Struct, frozen=True, kw_only=True):
    time: datetime
    """Log time; once the input has ended, the last hour with requests; with no log, the clock."""
    online: Online
    recent: list[Visit]
    """The last sessions to close that the query keeps, newest first."""
    hours: list[Period]
    """Oldest first and without gaps, up to the one that holds `time`. So are `days`."""
    days: list[Period]
    statistics: Statistics
    health: Status | None = None
