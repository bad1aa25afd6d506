"""Telling the operator of run-time errors in expressions."""

# Compiled by mypyc.

from typing import Final

from tailsess.rules.scope import Scope
from tailsess.sessions.extension import Extension
from tailsess.sessions.notices import Notice

_MESSAGE: Final = "An expression met a value that it cannot take, and gave null. Repeats are only counted."


class Watched(Extension):
    """An extension that evaluates in `scope`. It warns once for each place, and counts every error."""

    def __init__(self, name: str, scope: Scope) -> None:
        super().__init__(name)
        self.scope = scope
        self._reported = 0

    def take_notices(self) -> list[Notice]:
        if self._reported == len(self.scope.first_faults):
            return []
        fresh = list(self.scope.first_faults.items())[self._reported :]
        self._reported += len(fresh)
        return [Notice("warning", _MESSAGE, {"rule": place, "reason": reason}) for place, reason in fresh]

    def counters(self) -> dict[str, int]:
        return {f"{self.name}.errors": self.scope.faults} if self.scope.faults else {}

    def succeed(self, old: Extension) -> None:
        if isinstance(old, Watched):
            self.scope.faults = old.scope.faults
