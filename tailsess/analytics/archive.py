"""The archive of a daemon that keeps state."""

# Compiled by mypyc.

from collections.abc import Callable

from tailsess.sessions.extension import Extension

Stored = Callable[[str, str, str], dict[str, bytes]]
"""Reads a space's values from one name to another, inclusive, with all that `changes` has given."""


class StoredArchive(Extension):
    """Give it to the pipeline after `Hourly`, whose `changes` may write here."""

    def __init__(self, stored: Stored) -> None:
        super().__init__("hourly_archive")  # By that ending the store knows not to load it.
        self._stored = stored
        self._unsaved: dict[str, bytes | None] = {}

    def read(self, first: str, last: str) -> dict[str, bytes]:
        names = [first] if first == last else [name for name in self._unsaved if first <= name <= last]
        newer = {name: self._unsaved[name] for name in names if name in self._unsaved}
        values = self._stored(self.name, first, last) | newer
        return {name: value for name, value in values.items() if value is not None}

    def write(self, values: dict[str, bytes | None]) -> None:
        self._unsaved.update(values)

    def changes(self) -> dict[str, bytes | None]:
        changes, self._unsaved = self._unsaved, {}
        return changes
