"""How rules, analytics and privacy take part in the engine's work."""

# Compiled by mypyc.

from typing import TYPE_CHECKING, Any

from mypy_extensions import i64, mypyc_attr

from tailsess.formats.batch import Batch, Request
from tailsess.sessions.notices import Notice
from tailsess.sessions.session import Session

if TYPE_CHECKING:
    from tailsess.sessions.engine import Engine


@mypyc_attr(allow_interpreted_subclasses=True)
class Extension:
    """Override what is needed. Extensions are called in the order they were given."""

    def __init__(self, name: str) -> None:
        self.name = name
        """The space that its `changes` are stored in."""
        self.fields: frozenset[str] = frozenset()
        """The named fields that it reads from requests."""
        self.all_fields = False
        self.added_fields: frozenset[str] = frozenset()
        """The fields that it adds to requests."""
        self.supplies_key = False
        self.supplies_time = False
        self.sees_requests = False
        """Whether to call `timeout_for`, `joined` and `after`, which cost time on every request."""

    def prepare(self, batch: Batch) -> Batch:
        """See each batch once, before any session does. May drop, repeat, re-key or re-time its rows."""
        return batch

    def timeout_for(self, request: Request) -> i64:
        """The timeout of the session that this request opens; 0 leaves the default."""
        return 0

    def joined(self, engine: "Engine", session: Session, request: Request) -> None:
        """The request has been counted into the session, which is new if `session.requests` is 1."""

    def beginning(self, engine: "Engine", session: Session, extra: dict[str, Any]) -> None:
        """After `joined`, for a new session. What goes into `extra` goes into the `begin` record."""

    def after(self, engine: "Engine", session: Session, request: Request) -> None:
        """After any begin record, and before the request's. The place for `engine.join_child`."""

    def closing(self, engine: "Engine", session: Session, extra: dict[str, Any]) -> bool:
        """What goes into `extra` goes into the `session` record. False keeps it from being written."""
        return True

    def succeed(self, old: "Extension") -> None:
        """On a reload, take over from the extension of the same name."""

    def take_notices(self) -> list[Notice]:
        return []

    def counters(self) -> dict[str, int]:
        return {}

    def changes(self) -> dict[str, bytes | None]:
        """Its own state that changed since the last call, committed with the positions. None deletes."""
        return {}

    def restore(self, saved: dict[str, bytes]) -> None:
        """Take back everything that `changes` gave."""
