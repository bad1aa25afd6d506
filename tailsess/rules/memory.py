"""What a session remembers for rules. It lives in the session's notes, so it is saved with the session."""

# Compiled by mypyc.

from typing import Any, Final

from mypy_extensions import i64

from tailsess.rules.keys import DEFAULT_PROFILE, IDENTIFIER_FIELD, identifier_of, profile_of
from tailsess.rules.limits import MAX_SESSION_SIZE
from tailsess.rules.scope import BUILT_INS, Variables
from tailsess.sessions.bots import suspicion
from tailsess.sessions.engine import Engine
from tailsess.sessions.session import Session

NOTE: Final = "rules/1"
"""The note is a list with these positions. Another layout needs another name."""
_PROFILE: Final = 0
_IDENTIFIER: Final = 1
_STATE: Final = 2
_METADATA: Final = 3
_SIZE: Final = 4
_BOT_EVENTS: Final = 5
_CREATED: Final = 6

_EVENT_COUNT: Final = BUILT_INS.index("eventCount")
_BOT_EVENT_COUNT: Final = BUILT_INS.index("botEventCount")
_OVERHEAD: Final = 8


def size_of(value: object) -> i64:
    if isinstance(value, str):
        return len(value) + _OVERHEAD
    if value is None:
        return 0
    size: i64 = _OVERHEAD
    if isinstance(value, list):
        for item in value:
            size += size_of(item) or _OVERHEAD
    return size


class Memory(Variables):
    """A view that is moved from session to session."""

    engine: Engine
    session: Session

    def __init__(self) -> None:
        super().__init__()
        self.note: list[Any] = []

    def load(self, engine: Engine, session: Session, opener: dict[str, Any]) -> None:
        """`opener` holds the fields of the request at hand, in case the session is new to rules."""
        notes = session.notes()
        note = notes.get(NOTE)
        if note is None:
            identifier = opener.get(IDENTIFIER_FIELD) if session.parent() is None else None
            note = notes[NOTE] = [profile_of(session.key), identifier, {}, {}, 0, 0, session.first]
        self.engine = engine
        self.session = session
        self.note = note
        self.state = self.note[_STATE]
        self.metadata = self.note[_METADATA]

    def profile(self) -> str:
        profile: str = self.note[_PROFILE]
        return profile

    def identifier(self) -> object:
        if self.note[_IDENTIFIER] is None:
            if self.profile() == DEFAULT_PROFILE:
                self.note[_IDENTIFIER] = self.engine.recorder.describe(self.session)["visitor"]
            else:
                self.note[_IDENTIFIER] = identifier_of(self.session.key)
        return self.note[_IDENTIFIER]

    def bot_events(self) -> i64:
        events: int = self.note[_BOT_EVENTS]
        return events

    def looks_like_a_bot(self) -> bool:
        """Once it has, it always does, though later requests may slow its pace."""
        session = self.session
        if session.bot is not None or self.bot_events():
            return True
        return suspicion(i64(session.flags), session.pages, session.last - session.first) is not None

    def count_bot_event(self) -> None:
        self.note[_BOT_EVENTS] = self.bot_events() + 1

    def grow(self, change: i64) -> bool:
        """Account for a change of size, unless it would pass the limit."""
        if change:
            size: int = self.note[_SIZE]
            if size + change > MAX_SESSION_SIZE:
                return False
            self.note[_SIZE] = size + change
        return True

    def built_in(self, which: i64) -> object:
        if which == _EVENT_COUNT:
            return self.session.requests
        if which == _BOT_EVENT_COUNT:
            return self.note[_BOT_EVENTS]
        return self._rarer_built_in(BUILT_INS[which])

    def _rarer_built_in(self, name: str) -> object:
        session = self.session
        if name == "botType":
            if session.bot is not None:
                return session.bot.kind
            return "suspect" if self.bot_events() else None
        if name == "sessionId":
            return self.engine.session_id(session)
        if name == "identifier":
            return self.identifier()
        if name == "creationTime":
            return self.note[_CREATED] // 1000
        if name == "firstEventTimestamp":
            return session.first // 1000
        if name == "lastModifiedTime":
            return session.last // 1000
        timeout = self.engine.timeout_of(session)
        return (timeout if name == "duration" else session.last + timeout) // 1000
