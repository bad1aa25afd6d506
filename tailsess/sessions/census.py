"""What views ask about the open sessions. No answer looks at them all."""

# Compiled by mypyc.

from itertools import islice

from mypy_extensions import i64

from tailsess.sessions.engine import Engine
from tailsess.sessions.session import NEVER, Session


def newest(engine: Engine, count: int) -> list[Session]:
    """About the `count` sessions that opened last."""
    latest = islice(reversed(engine.table.newest.values()), count)
    return [session for session in latest if session.requests]


def soonest(engine: Engine, count: int) -> list[Session]:
    """About the `count` sessions that close next."""
    found: dict[int, Session] = {}
    for timeline in engine.time.all():
        effort = 20 * count
        for time in sorted(timeline.wheel.slots):
            for session in timeline.wheel.slots[time][:effort]:
                effort -= 1
                if not session.closed and session.requests and session.parent() is None:
                    found[session.order] = session
            if effort <= 0:
                break
    return sorted(found.values(), key=lambda session: time_left(engine, session))[:count]


def log_time(engine: Engine) -> int | None:
    time = engine.time
    timeline = time.main if time.started() or not time.sides else time.sides[-1]
    return None if timeline.now == -NEVER else timeline.now


def time_left(engine: Engine, session: Session) -> i64:
    """How far its timeline has to move for the session to close."""
    return engine.terms.deadline(session) - engine.time.numbered(session.timeline).now


def closes_at(engine: Engine, session: Session) -> i64:
    """The wall time at which the session closes if no more lines come."""
    timeline = engine.time.numbered(session.timeline)
    return timeline.read_at + engine.terms.deadline(session) - timeline.newest + timeline.resolution
