"""The open sessions, by key."""

# Compiled by mypyc.

from typing import final

from mypy_extensions import i64

from tailsess.sessions.session import Session


@final
class Table:
    """A key has one session, unless late or stray lines open more: those form a chain, newest first."""

    def __init__(self) -> None:
        self.newest: dict[bytes, Session] = {}
        self.size: i64 = 0
        """Sub-sessions and placeholders included."""
        self.visits: i64 = 0
        """Without them."""
        self.bots: i64 = 0
        self.has_families = False

    def add(self, session: Session, visit: bool) -> None:
        self.size += 1
        parent = session.parent()
        if parent is not None:
            rare = parent.more()
            if rare.children is None:
                rare.children = {}
            rare.children[session.key] = session
            self.has_families = True
            return
        if visit:
            self.visits += 1
            self.bots += int(session.bot is not None)
        newer = self.newest.setdefault(session.key, session)
        if newer is session:
            session.is_newest = True
            return
        if newer.order < session.order:
            session.is_newest, newer.is_newest = True, False
            session.more().older = newer
            self.newest[session.key] = session
            return
        older = newer.older()
        while older is not None and older.order > session.order:
            newer, older = older, older.older()
        session.more().older = older
        newer.more().older = session

    def remove(self, session: Session) -> None:
        self.size -= 1
        parent = session.parent()
        if parent is not None:
            siblings = parent.children()
            assert siblings is not None
            del siblings[session.key]
            return
        if session.requests:
            self.visits -= 1
            self.bots -= int(session.bot is not None)
        older = session.older()
        if older is not None:
            session.more().older = None
        if not session.is_newest:
            newer = self.newest[session.key]
            while (following := newer.older()) is not None and following is not session:
                newer = following
            newer.more().older = older
        elif older is None:
            del self.newest[session.key]
        else:
            self.newest[older.key] = older
            older.is_newest = True
        session.is_newest = False

    def main_sessions(self) -> list[Session]:
        sessions = list(self.newest.values())
        for session in sessions:  # It grows, by the rest of each chain.
            older = session.older()
            if older is not None:
                sessions.append(older)
        return sessions

    def __del__(self) -> None:
        # Parents and children refer to each other, and the garbage collector does not see sessions.
        if self.has_families:
            for session in self.main_sessions():
                session.more().children = None
