"""Fields that are looked up from one field of a request."""

# Compiled by mypyc.

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tailsess.formats.batch import Batch, Request
from tailsess.sessions.extension import Extension
from tailsess.sessions.session import Session

if TYPE_CHECKING:
    from tailsess.sessions.engine import Engine


class Lookup(Extension):
    """Adds fields to every request. A session takes them from its earliest request that has any."""

    def __init__(self, source: str, added: tuple[str, ...], look_up: Callable[[str], Sequence[Any]]) -> None:
        super().__init__(f"enrich.{source}")
        self.fields = frozenset((source,))
        self.sees_requests = True
        self._source = source
        self._added = added
        self._look_up = look_up
        self._unknown: list[Any] = [None] * len(added)

    def prepare(self, batch: Batch) -> Batch:
        for fields in batch.fields:
            text = fields.get(self._source)
            values = self._look_up(text) if text and isinstance(text, str) else self._unknown
            for index, name in enumerate(self._added):
                # A log's own field of that name is kept where nothing is found.
                if values[index] is not None or name not in fields:
                    fields[name] = values[index]
        return batch

    def joined(self, engine: "Engine", session: Session, request: Request) -> None:
        noted = session.notes().get(self.name)
        if noted is None or request.time() < noted[0]:
            fields = request.fields()
            values = [fields.get(name) for name in self._added]
            if values != self._unknown:
                session.notes()[self.name] = [request.time(), values]

    def beginning(self, engine: "Engine", session: Session, extra: dict[str, Any]) -> None:
        self.closing(engine, session, extra)

    def closing(self, engine: "Engine", session: Session, extra: dict[str, Any]) -> bool:
        noted = session.notes().get(self.name)
        extra.update(zip(self._added, self._unknown if noted is None else noted[1], strict=True))
        return True
