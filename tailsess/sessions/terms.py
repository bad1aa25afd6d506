"""The durations that define a session."""

# Compiled by mypyc.

from typing import Final, final

from mypy_extensions import i64

from tailsess.config.sessions import SessionOptions
from tailsess.sessions.session import NEVER, Session

_LONGEST_DEFAULT_LATENESS: Final = 60_000_000


@final
class Terms:
    def __init__(self, options: SessionOptions) -> None:
        self.timeout: i64 = options.timeout
        lateness = options.lateness
        self.lateness: i64 = (
            min(options.timeout // 30, _LONGEST_DEFAULT_LATENESS) if lateness is None else lateness
        )
        self.max_duration: i64 = options.max_duration or NEVER
        self.max_sessions: i64 = options.max_sessions

    def timeout_of(self, session: Session) -> i64:
        return session.own_timeout() or self.timeout

    def limit(self, session: Session, last: i64) -> i64:
        """The latest stamp that would still belong to the session, were `last` its latest so far."""
        return min(last + self.timeout_of(session), session.first + self.max_duration)

    def admits(self, session: Session, time: i64) -> bool:
        if time >= session.first:
            return time <= self.limit(session, session.last)
        return session.first - time <= self.timeout_of(session) and session.last - time <= self.max_duration

    def is_cut_short(self, session: Session) -> bool:
        """Whether its visitor has carried on past the maximum duration."""
        return session.earliest_held() <= session.last + self.timeout_of(session)

    def deadline(self, session: Session) -> i64:
        """The session closes when its timeline has passed this."""
        if session.requests == 0:
            return session.earliest_held() + self.lateness
        if self.is_cut_short(session):
            return self.limit(session, session.last) + self.lateness
        return session.last + self.timeout_of(session) + self.lateness
