"""Everything that is counted about a stretch of time. Tallies merge: hours into days, daemons into a site."""

# Compiled by mypyc.

from typing import Final

from tailsess.analytics.packed import Counts, PackedTally
from tailsess.analytics.ranking import Ranking
from tailsess.analytics.stats_terms import is_bounce
from tailsess.analytics.uniques import Uniques, unpack_uniques
from tailsess.sessions.session import Session

ENTRIES: Final = "entries"
EXITS: Final = "exits"
REFERRERS: Final = "referrers"
BOTS: Final = "bots"


def round_up(duration: int) -> int:
    """To three significant digits: within 1%, and on the same side of every bound of the histogram."""
    unit = 1
    while duration > 1000 * unit:
        unit *= 10
    return (duration + unit - 1) // unit * unit


class Tally:
    def __init__(self) -> None:
        self.users = Uniques()
        self.clicks = 0
        self.impressions = 0
        self.requests = 0
        self.bot_requests = 0
        self.bot_sessions = 0
        # The rest is of people's sessions, but for the ranking of bots.
        self.sessions = 0
        self.suspect_sessions = 0
        self.bounces = 0
        self.pages = 0
        self.paged_sessions = 0
        self.seconds = 0.0
        self.squared_seconds = 0.0
        self.durations: dict[int, int] = {}
        """Sessions, by their duration after `round_up`."""
        self.rankings: dict[str, Ranking] = {}

    def ranking(self, name: str) -> Ranking:
        ranking = self.rankings.get(name)
        if ranking is None:
            ranking = self.rankings[name] = Ranking({}, {}, 0)
        return ranking

    def add_session(self, session: Session) -> None:
        if session.bot is not None:
            self.bot_sessions += 1
            self.ranking(BOTS).add(session.bot.name.encode())
            return
        self.sessions += 1
        if session.suspect():
            self.suspect_sessions += 1
        if session.pages:
            self.paged_sessions += 1
            self.pages += session.pages
            if is_bounce(session.pages):
                self.bounces += 1
        duration: int = session.last - session.first
        seconds = duration / 1e6
        self.seconds += seconds
        self.squared_seconds += seconds * seconds
        rounded = round_up(duration)
        self.durations[rounded] = self.durations.get(rounded, 0) + 1
        self.ranking(ENTRIES).add(session.entry)
        self.ranking(EXITS).add(session.exit)
        self.ranking(REFERRERS).add(session.referrer)

    def merge(self, other: "Tally") -> None:
        self.users.merge(other.users)
        self.clicks += other.clicks
        self.impressions += other.impressions
        self.requests += other.requests
        self.bot_requests += other.bot_requests
        self.bot_sessions += other.bot_sessions
        self.sessions += other.sessions
        self.suspect_sessions += other.suspect_sessions
        self.bounces += other.bounces
        self.pages += other.pages
        self.paged_sessions += other.paged_sessions
        self.seconds += other.seconds
        self.squared_seconds += other.squared_seconds
        for duration, count in other.durations.items():
            self.durations[duration] = self.durations.get(duration, 0) + count
        for name, ranking in other.rankings.items():
            self.ranking(name).merge(ranking)

    def counts(self) -> Counts:
        return Counts(
            unique_users=self.users.count(),
            exact=self.users.exact(),
            clicks=self.clicks,
            impressions=self.impressions,
            requests=self.requests,
            bot_requests=self.bot_requests,
            sessions=self.sessions,
            bounces=self.bounces,
            suspect_sessions=self.suspect_sessions,
            bot_sessions=self.bot_sessions,
        )

    def pack(self) -> PackedTally:
        """It shares this tally's dictionaries, so encode it before anything more is counted."""
        hashes, sketch = self.users.pack()
        return PackedTally(
            version=1,
            counts=self.counts(),
            hashes=hashes,
            sketch=sketch,
            pages=self.pages,
            paged_sessions=self.paged_sessions,
            seconds=self.seconds,
            squared_seconds=self.squared_seconds,
            durations=self.durations,
            rankings={name: (one.counts, one.debts, one.undercount) for name, one in self.rankings.items()},
        )


def unpack_tally(packed: PackedTally) -> Tally:
    tally, counts = Tally(), packed.counts
    tally.users = unpack_uniques(packed.hashes, packed.sketch)
    tally.clicks = counts.clicks
    tally.impressions = counts.impressions
    tally.requests = counts.requests
    tally.bot_requests = counts.bot_requests
    tally.bot_sessions = counts.bot_sessions
    tally.sessions = counts.sessions
    tally.suspect_sessions = counts.suspect_sessions
    tally.bounces = counts.bounces
    tally.pages = packed.pages
    tally.paged_sessions = packed.paged_sessions
    tally.seconds = packed.seconds
    tally.squared_seconds = packed.squared_seconds
    tally.durations = packed.durations
    tally.rankings = {name: Ranking(*parts) for name, parts in packed.rankings.items()}
    return tally
