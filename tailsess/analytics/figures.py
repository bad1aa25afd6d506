"""The one place where an overview is made, for the API, `top`, the page and `report`."""

from typing import TYPE_CHECKING

from tailsess.analytics import summary
from tailsess.analytics.enrich import added_fields
from tailsess.analytics.enrich_path import click_path
from tailsess.analytics.hourly import Hourly
from tailsess.analytics.labels import client_label, software_label
from tailsess.analytics.ledger import Archive, Ledger
from tailsess.analytics.overview import Online, Overview, Period, Query, Record, Statistics, Visit
from tailsess.analytics.periods import DAY, END_OF_TIME, HOUR, floor, to_datetime
from tailsess.analytics.recent import Recent
from tailsess.analytics.sweep import EFFORT, Sweep
from tailsess.config.option import SECOND
from tailsess.config.settings import Settings
from tailsess.formats.parser import fixed_fields
from tailsess.sessions import census
from tailsess.sessions.engine import Engine
from tailsess.sessions.extension import Extension
from tailsess.sessions.pipeline import Pipeline
from tailsess.sessions.session import Session
from tailsess.status import Status

if TYPE_CHECKING:
    from tailsess.rules.expression import Expression

_SWEEPS = 32


class Figures:
    """Give `extensions` to the pipeline, and its records to `note_records`."""

    def __init__(self, settings: Settings, archive: Archive) -> None:
        self.ledger = Ledger(archive)
        self.hourly = Hourly(self.ledger, *definitions(settings))
        self.extensions: list[Extension] = [self.hourly]
        self._recent = Recent()
        self._sweeps: dict[tuple[object, ...], Sweep] = {}

    def note_records(self, records: bytes) -> None:
        self._recent.note(records)

    def overview(
        self,
        pipeline: Pipeline,
        query: Query,
        now: int,
        health: Status | None = None,
        statistics: Statistics | None = None,
    ) -> Overview:
        """A caller that cannot wait for a long window in one go works out its `statistics` beforehand."""
        self.hourly.settle()
        time = self.present(pipeline, now)
        if statistics is None:
            start, end = self.window(query, time)
            statistics = summary.statistics(summary.merged(self.ledger.parts(start, end)), start, end)
        return Overview(
            time=to_datetime(time),
            online=self.online(pipeline.engine, query, now),
            recent=[_visit(record) for record in self._recent.matching(query)],
            hours=self._latest(HOUR, query.hours, time),
            days=self._latest(DAY, query.days, time),
            statistics=statistics,
            health=health,
        )

    def present(self, pipeline: Pipeline, now: int) -> int:
        """Log time; once the input has ended, the last hour with requests; with no log, the clock."""
        time = census.log_time(pipeline.engine)
        if time is not None and 0 <= time < END_OF_TIME:
            return time
        # A stray date in the future is not where the log ends.
        if days := self._with_requests(DAY, 0, floor(now, DAY) + 2 * DAY) or self._with_requests(
            DAY, 0, END_OF_TIME
        ):
            return max(self._with_requests(HOUR, max(days), max(days) + DAY))
        return now

    def _with_requests(self, unit: int, start: int, end: int) -> list[int]:
        return [at for at, counts in self.ledger.counts(unit, start, end).items() if counts.requests]

    def window(self, query: Query, time: int) -> tuple[int, int]:
        today = floor(time, DAY)
        if query.window:
            return max(0, today - (query.window - 1) * DAY), today + DAY
        days = self.ledger.counts(DAY, 0, END_OF_TIME) or [today]
        return min(days), max(days) + DAY

    def online(self, engine: Engine, query: Query, now: int) -> Online:
        name = query.search, query.who, query.sort, query.limit
        sweep = self._sweeps.pop(name, Sweep(query))
        self._sweeps[name] = sweep  # The one that was used longest ago is now the first.
        if len(self._sweeps) > _SWEEPS:
            del self._sweeps[next(iter(self._sweeps))]
        sessions = sweep.advance(engine, EFFORT)
        bots, people = engine.table.bots, engine.table.visits - engine.table.bots
        everyone = {"all": people + bots, "people": people, "bots": bots}[query.who]
        return Online(
            people=people,
            bots=bots,
            matching=min(sweep.matching, everyone) if query.search else everyone,
            complete=sweep.complete,
            sessions=[_open_visit(engine, session, now) for session in sessions],
        )

    def _latest(self, unit: int, count: int, time: int) -> list[Period]:
        end = floor(time, unit) + unit
        return self.periods(unit, max(0, end - count * unit), end)

    def periods(self, unit: int, start: int, end: int) -> list[Period]:
        return summary.periods(self.ledger.counts(unit, start, end), unit, start, end)


def definitions(settings: Settings) -> "tuple[Expression | None, Expression | None]":
    """--impression and --click, compiled. Raises UsageError."""

    def compiled(text: str | None, flag: str) -> "Expression | None":
        if text is None:
            return None
        from tailsess.rules.expression import compile_expression

        fixed = fixed_fields(settings)
        return compile_expression(text, flag, fixed and fixed.union(added_fields(settings)))

    return compiled(settings.impression, "--impression"), compiled(settings.click, "--click")


def _visit(record: Record, closes_in: float | None = None, timeout: float | None = None) -> Visit:
    return Visit(record, client_label(record), software_label(record), closes_in, timeout)


def _open_visit(engine: Engine, session: Session, now: int) -> Visit:
    record = engine.recorder.describe(session)
    del record["reason"]
    if path := click_path(session):
        record["click_path"] = path
    return _visit(
        record, max(0, census.closes_at(engine, session) - now) / SECOND, engine.timeout_of(session) / SECOND
    )
