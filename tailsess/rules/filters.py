"""--ignore and --where."""

# Compiled by mypyc.

from typing import Any

from tailsess.formats.batch import Batch, Request
from tailsess.rules.expression import Expression
from tailsess.rules.keying import Rewriter, with_fields
from tailsess.rules.watched import Watched
from tailsess.sessions.engine import Engine
from tailsess.sessions.session import Session


class Ignore(Watched):
    def __init__(self, expression: Expression) -> None:
        super().__init__("ignore", expression.scope)
        self.fields = expression.fields
        self._expression = expression

    def prepare(self, batch: Batch) -> Batch:
        kept = Rewriter(with_fields(batch), batch.keys)
        request = Request(batch, 0)
        for index in range(batch.count()):
            request.index = index
            fields = request.fields()
            if not self._expression.matches(fields):
                kept.add(request, request.time(), request.key_index(), 0, fields)
        return kept.finish()


class Where(Watched):
    """Goes after whatever adds to a record, so that it sees the record as it would be written."""

    def __init__(self, expression: Expression) -> None:
        super().__init__("where", expression.scope)
        self._expression = expression

    def closing(self, engine: Engine, session: Session, extra: dict[str, Any]) -> bool:
        record = engine.recorder.describe(session, engine.closing_reason)
        record.update(extra)
        return self._expression.matches(record)
