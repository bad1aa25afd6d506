"""A long list of unique values. Not compiled, because a compiled class cannot extend `list`."""

from typing import Any


class IndexedList(list[Any]):
    """Knows its members without a search. It is saved as a plain list, and indexed again when next needed."""

    __slots__ = ("members",)

    def __init__(self, items: list[Any]) -> None:
        super().__init__(items)
        self.members = set(items)
