"""An archive for commands that keep no state, so that their memory does not grow with the hours they see."""

import sqlite3
import weakref


class ScratchArchive:
    def __init__(self) -> None:
        # A database without a name lives in a small cache, and spills to a file that is already unlinked.
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("CREATE TABLE archive (name TEXT PRIMARY KEY, value BLOB)")
        weakref.finalize(self, self._database.close)

    def read(self, first: str, last: str) -> dict[str, bytes]:
        query = "SELECT name, value FROM archive WHERE name BETWEEN ? AND ? AND value IS NOT NULL"
        return dict(self._database.execute(query, (first, last)))

    def write(self, values: dict[str, bytes | None]) -> None:
        self._database.executemany("REPLACE INTO archive VALUES (?, ?)", values.items())
