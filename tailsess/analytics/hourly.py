"""The extension that counts requests and closed sessions into their hours."""

# Compiled by mypyc.

from typing import Any, Final, final

from mypy_extensions import i64

from tailsess.analytics.ledger import Ledger
from tailsess.analytics.periods import END_OF_TIME, HOUR
from tailsess.analytics.tally import Tally
from tailsess.analytics.uniques import user_hash
from tailsess.config.settings import Settings
from tailsess.formats.batch import PAGE, Batch, Request
from tailsess.sessions.bots import classify
from tailsess.sessions.engine import Engine
from tailsess.sessions.extension import Extension
from tailsess.sessions.session import Session

_FRESH_HOURS: Final = 32


@final
class _Visitor:
    """One key of one batch, so that its agent is looked up and its hash is taken once."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self._agent = b""
        self._is_bot = False
        self._counted_in: Tally | None = None

    def is_bot(self, agent: bytes) -> bool:
        if agent != self._agent:  # The key need not include it.
            self._agent = agent
            self._is_bot = classify(agent) is not None
        return self._is_bot

    def enter(self, tally: Tally) -> None:
        if tally is not self._counted_in:
            self._counted_in = tally
            tally.users.add(user_hash(self.key))


class Hourly(Extension):
    """Counts into small tallies of what is new, which `settle` hands to the ledger.

    `impression` and `click` are compiled expressions, or None for the default definitions.
    """

    def __init__(self, ledger: Ledger, impression: Any = None, click: Any = None) -> None:
        super().__init__("hourly")
        self.ledger = ledger
        self._impression = impression
        self._click = click
        self.fields = frozenset(name for test in (impression, click) if test for name in test.fields)
        self._fresh: dict[int, Tally] = {}
        # Nearly every time is in the same hour as the one before.
        self._tally = Tally()
        self._start: i64 = 0
        self._end: i64 = 0

    def prepare(self, batch: Batch) -> Batch:
        request = Request(batch, 0)
        visitors = [_Visitor(key) for key in batch.keys]
        line: i64 = -1
        wants_user = False
        for index in range(batch.count()):
            request.index = index
            tally, visitor = self._tally_at(request.time()), visitors[request.key_index()]
            # Rules repeat a line's row for each profile. It counts once, for the first that has a key.
            if request.line_number() != line:
                line = request.line_number()
                wants_user = self._count(tally, request, visitor.is_bot(request.agent()))
            if wants_user and len(visitor.key):
                visitor.enter(tally)
                wants_user = False
        return batch

    def _count(self, tally: Tally, request: Request, by_bot: bool) -> bool:
        """Whether it was a click or an impression."""
        tally.requests += 1
        if by_bot:
            tally.bot_requests += 1
            return False
        impression = request.flags() & PAGE != 0
        click = impression and request.has_referrer()
        if self._impression is not None:
            impression = self._impression.matches(request.fields())
        if self._click is not None:
            click = self._click.matches(request.fields())
        if impression:
            tally.impressions += 1
        if click:
            tally.clicks += 1
        return impression or click

    def closing(self, engine: Engine, session: Session, extra: dict[str, Any]) -> bool:
        if session.parent() is None:
            self._tally_at(session.first).add_session(session)
        return True

    def post(self, time: int, user: bytes, click: bool) -> None:
        """Count an event that came from no log."""
        tally = self._tally_at(time)
        tally.users.add(user_hash(user))
        if click:
            tally.clicks += 1
        else:
            tally.impressions += 1

    def settle(self) -> None:
        for hour, tally in self._fresh.items():
            self.ledger.add(hour, tally)
        self._fresh = {}
        self._start = self._end = 0

    def changes(self) -> dict[str, bytes | None]:
        self.settle()
        return self.ledger.journal_changes()

    def restore(self, saved: dict[str, bytes]) -> None:
        self.ledger.restore(saved)

    def _tally_at(self, time: i64) -> Tally:
        if self._start <= time < self._end:
            return self._tally
        if not 0 <= time < END_OF_TIME:
            return Tally()
        hour = time - time % HOUR
        tally = self._fresh.get(hour)
        if tally is None:
            if len(self._fresh) >= _FRESH_HOURS:
                self.settle()
            tally = self._fresh[hour] = Tally()
        self._tally, self._start, self._end = tally, hour, hour + HOUR
        return tally


def hourly_extension(settings: Settings, ledger: Ledger) -> Hourly:
    return Hourly(
        ledger, _definition(settings.impression, "--impression"), _definition(settings.click, "--click")
    )


def _definition(text: str | None, flag: str) -> Any:
    if text is None:
        return None
    from tailsess.rules.expression import compile_expression

    return compile_expression(text, flag)
