"""All that an executor needs to build the pipeline."""

from dataclasses import dataclass

from msgspec import msgpack

from tailsess import log
from tailsess.analytics.figures import definitions
from tailsess.analytics.hourly import Hourly
from tailsess.analytics.ledger import Ledger
from tailsess.analytics.tally import Tally
from tailsess.assemble import build_parts
from tailsess.config.settings import Settings
from tailsess.sessions.pipeline import Pipeline
from tailsess.spark.messages import ACCOUNT, RECORDS, TALLY, Account, Result

_RECORDS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    rules_text: str | None
    secret: bytes
    hourly: bool


class _Outgoing(Ledger):
    """Keeps nothing: the driver adds up the tallies of all tasks."""

    def __init__(self) -> None:
        self.news: list[Result] = []

    def add(self, hour: int, news: Tally) -> None:
        self.news.append((TALLY, msgpack.encode((hour, news.pack()))))

    def journal_changes(self) -> dict[str, bytes | None]:
        return {}


class Worker:
    """A pipeline within one task."""

    def __init__(self, recipe: Recipe, *, durable: bool = False) -> None:
        self._outgoing = _Outgoing()
        self._hourly: list[Hourly] = (
            [Hourly(self._outgoing, *definitions(recipe.settings))] if recipe.hourly else []
        )
        parts = build_parts(
            recipe.settings, secret=recipe.secret, extensions=self._hourly, rules_text=recipe.rules_text
        )
        self.pipeline = Pipeline(parts, durable=durable)

    def results(self) -> list[Result]:
        """Call once, when the task's work is done."""
        for notice in self.pipeline.take_notices():
            log.emit(*notice)
        for hourly in self._hourly:
            hourly.settle()
        results = self._outgoing.news
        counts = self.pipeline.counts
        if counts.lines or counts.late:
            account = Account(
                counts.lines,
                counts.requests,
                counts.late,
                dict(counts.skipped),
                dict(counts.passed_over),
                self.pipeline.intake.unreadable,
            )
            results.append((ACCOUNT, msgpack.encode(account)))
        lines, start = self.pipeline.take_records(), 0
        while start < len(lines):
            end = lines.index(b"\n", min(start + _RECORDS_AT_ONCE, len(lines) - 1))
            results.append((RECORDS, lines[start:end]))
            start = end + 1
        return results
