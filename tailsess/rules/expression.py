"""One condition over a request's fields or a written record, for whatever filters them."""

from collections.abc import Collection
from typing import Any

from tailsess.rules.lowering import Lowering
from tailsess.rules.nodes import TRUE, Node
from tailsess.rules.parser import parse_expression
from tailsess.rules.scope import Scope, Variables
from tailsess.rules.syntax import Problems


class Expression:
    def __init__(self, node: Node, fields: frozenset[str]) -> None:
        self.fields = fields
        """The names that it reads."""
        self._node = node
        self._reads_metadata = "metadata" in fields
        self._scope = Scope(Variables(), Variables())

    def matches(self, fields: dict[str, Any]) -> bool:
        """Null does not match."""
        scope = self._scope
        scope.fields = fields
        if self._reads_metadata:
            metadata = fields.get("metadata")
            scope.own.metadata = metadata if isinstance(metadata, dict) else {}
        return self._node.test(scope) == TRUE

    @property
    def errors(self) -> int:
        """How many run-time errors have given null."""
        return self._scope.faults


def compile_expression(text: str, source_name: str, known: Collection[str] | None = None) -> Expression:
    """Raises UsageError with every problem, among them a field that is not `known`, if that is given."""
    problems = Problems()
    tree = parse_expression(text, source_name, problems)
    lowering = Lowering(problems, known, ["metadata"], "use a field, such as requests or duration")
    node = tree and lowering.condition(tree)
    problems.raise_any()
    assert node is not None
    return Expression(node, frozenset(lowering.fields | lowering.variables))
