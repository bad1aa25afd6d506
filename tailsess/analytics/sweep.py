"""Finding the open sessions that rank highest for a query, a bounded slice of them at a time."""

# Compiled by mypyc.

import re
from typing import Final

from mypy_extensions import i64

from tailsess.analytics.overview import Query
from tailsess.sessions import census
from tailsess.sessions.engine import Engine
from tailsess.sessions.session import NEVER, Session

# Effort is counted in glances at a session.
EFFORT: Final = 120_000
_SEARCH_EFFORT: Final = 3
_HIT_EFFORT: Final = 8
_KEEPING_EFFORT: Final = 5

_NAMES_AND_NULLS: Final = re.compile(rb'"[^"\\]+":(?:null)?')


class Sweep:
    """Walks the timer wheel, latest slot first.

    Unlike the table, the wheel can be left and picked up again without copying it. A session that changes
    slots between two slices may be passed over until the next round.
    """

    def __init__(self, query: Query) -> None:
        self._needle = query.search.encode(errors="replace").lower()
        self._people = query.who != "bots"
        self._bots = query.who != "people"
        self._sort: str = query.sort
        self._limit = query.limit
        self._slots: list[tuple[int, int]] = []
        """The time and the timeline's number of each slot that is left in this round."""
        self._left: i64 = -1
        """How many sessions of the last of them are left; negative before it is begun."""
        self._best: dict[int, Session] = {}
        self._floor: i64 = -NEVER
        self._seen: i64 = 0
        self.matching: i64 = 0
        self.complete = False

    def advance(self, engine: Engine, effort: i64) -> list[Session]:
        """The best that are known after this much more effort."""
        if not self._slots:
            self._slots = sorted(
                [(time, int(line.number)) for line in engine.time.all() for time in line.wheel.slots]
            )
            self._seen = 0
        self._prune(engine)
        while self._slots and effort > 0:
            effort -= self._walk(engine, effort)
        if not self._slots:
            self.complete = True
        if not self._slots or not self.complete:
            self.matching = self._seen
        if self._slots:
            # The ends change fastest, so they do not wait for their turn.
            for session in census.soonest(engine, self._limit) + census.newest(engine, self._limit):
                if self._matches(engine, session):
                    self._best[session.order] = session
        self._prune(engine)
        return list(self._best.values())

    def _walk(self, engine: Engine, effort: i64) -> i64:
        time, number = self._slots[-1]
        slot = engine.time.numbered(number).wheel.slots.get(time, [])
        index: i64 = len(slot)
        if 0 <= self._left < index:
            index = self._left
        spent: i64 = 1
        while index and spent <= effort:
            index -= 1
            spent += _SEARCH_EFFORT if self._needle else 1
            session = slot[index]
            if session.slot == time and self._matches(engine, session):
                self._seen += 1
                spent += _HIT_EFFORT if self._needle else 0
                if self._score(engine, session) > self._floor:
                    spent += _KEEPING_EFFORT
                    self._best[session.order] = session
                    if len(self._best) > 2 * self._limit:
                        self._prune(engine)
        self._left = index or -1
        if not index:
            self._slots.pop()
        return spent

    def _prune(self, engine: Engine) -> None:
        scored = [
            (int(self._score(engine, one)), order) for order, one in self._best.items() if not one.closed
        ]
        kept = sorted(scored, reverse=True)[: self._limit]
        self._best = {order: self._best[order] for _, order in kept}
        if len(kept) < self._limit:
            self._floor = -NEVER
        else:
            self._floor = kept[-1][0] if kept else NEVER

    def _score(self, engine: Engine, session: Session) -> i64:
        if self._sort == "newest":
            return session.last
        if self._sort == "closing":
            return -census.time_left(engine, session)
        return session.pages if self._sort == "pages" else session.last - session.first

    def _matches(self, engine: Engine, session: Session) -> bool:
        if session.closed or not session.requests or session.parent() is not None:
            return False
        if not (self._people if session.bot is None else self._bots):
            return False
        return not self._needle or self._mentions(engine, session)

    def _mentions(self, engine: Engine, session: Session) -> bool:
        needle = self._needle
        # The key as it is written out, so that a search cannot find what --anonymize hides.
        key = engine.recorder.labeller.key_text(session)
        if needle in key.lower() and needle in _NAMES_AND_NULLS.sub(b"", key).lower():
            return True
        if (
            needle in session.entry.lower()
            or needle in session.exit.lower()
            or needle in session.referrer.lower()
        ):
            return True
        return session.bot is not None and needle in session.bot.name.encode().lower()
