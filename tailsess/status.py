"""A snapshot of a running daemon, behind the API, the metrics, the views and the service manager's status."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tailsess.sessions.pipeline import Pipeline


class SinkStatus(Struct, frozen=True):
    name: str
    """The destination, without credentials."""
    backlog: int
    """Bytes of committed records that it has yet to deliver."""
    problem: str | None = None
    set_aside: int = 0
    """Records that the destination refused for good."""


class Status(Struct, frozen=True, kw_only=True):
    """Times and durations are in microseconds. Counts never fall while the process runs."""

    now: int = 0
    started: int = 0
    log_time: int | None = None
    lines: int = 0
    requests: int = 0
    skipped: dict[str, int] = {}
    """Lines that could not be read, by reason."""
    passed_over: dict[str, int] = {}
    """Lines that are no request and no fault, by kind."""
    late: int = 0
    open_sessions: int = 0
    closed: dict[str, int] = {}
    """Sessions, by reason."""
    close_lag: int | None = None
    """From a deadline to the commit of its records: the 99th percentile of the recent ones."""
    next_close: int | None = None
    """When the next session closes if no more lines come, on the clock of `now`."""
    catching_up: bool = False
    bytes_behind: dict[str, int] = {}
    """By the stream's label."""
    sinks: tuple[SinkStatus, ...] = ()
    paused: str | None = None
    """Why reading has stopped for now: a full spool or a full disk."""
    state_dir: str | None = None


def counted(pipeline: "Pipeline") -> Status:
    """The part of a status that the pipeline knows."""
    from tailsess.sessions import census

    counts, engine = pipeline.counts, pipeline.engine
    return Status(
        log_time=census.log_time(engine),
        lines=counts.lines,
        requests=counts.requests,
        skipped=dict(counts.skipped),
        passed_over=dict(counts.passed_over),
        late=counts.late,
        open_sessions=engine.table.visits,
        closed=dict(counts.closed),
        next_close=min((census.closes_at(engine, one) for one in census.soonest(engine, 5)), default=None),
    )
