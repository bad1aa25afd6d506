"""Rules as they were written, and what is wrong with them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tailsess.errors import UsageError


class Place(NamedTuple):
    source: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.source}:{self.line}:{self.column}"


class Tree(NamedTuple):
    """An expression. `kind` is its name in the grammar, and `value` its operator, name or constant."""

    kind: str
    place: Place
    value: Any = None
    parts: tuple["Tree", ...] = ()
    depth: int = 0


class Argument(NamedTuple):
    name: str | None
    literal: Tree


class Annotation(NamedTuple):
    name: str
    place: Place
    arguments: tuple[Argument, ...]


class Column(NamedTuple):
    name: str | None
    tree: Tree


class Statement(NamedTuple):
    place: Place
    annotations: tuple[Annotation, ...]
    columns: tuple[Column, ...]
    """Empty for `select *`."""
    stream: Tree
    conditions: tuple[Tree, ...]


class Heading(NamedTuple):
    """Scopes what follows to the named profiles and sub-sessions, or with none to every profile."""

    names: tuple[Tree, ...]


class Problems:
    """Collects what every pass finds, so that a file's mistakes are all reported at once."""

    MOST_SHOWN = 50

    def __init__(self) -> None:
        self.found: list[tuple[Place, str]] = []

    def add(self, place: Place, message: str) -> None:
        self.found.append((place, message))

    def are_plenty(self) -> bool:
        """More would not be shown. A file that is not rules at all could take long to go through."""
        return len(self.found) > self.MOST_SHOWN

    def unknown(self, place: Place, what: str, name: str, known: Iterable[str]) -> None:
        from difflib import get_close_matches

        if self.are_plenty():
            return
        by_lower_case = {other.lower(): other for other in sorted(known)}
        if close := get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7):
            fix = f"did you mean {by_lower_case[close[0]]}?"
        else:
            fix = f"use one of {', '.join(by_lower_case.values())}." if by_lower_case else "remove it."
        self.add(place, f"unknown {what} {name!r}: {fix}")

    def raise_any(self) -> None:
        lines = [f"{place}: {message}" for place, message in sorted(set(self.found))]
        if self.are_plenty():
            lines[self.MOST_SHOWN :] = ["There are more. Mend these first."]
        if lines:
            raise UsageError(*lines)
