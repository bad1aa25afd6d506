"""The hourly figures of a job, added up on the driver."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from msgspec import json, msgpack

from tailsess.analytics.packed import PackedTally
from tailsess.analytics.periods import HOUR
from tailsess.analytics.summary import period
from tailsess.analytics.tally import unpack_tally

_SCHEMA = """
    create table if not exists hours (start integer primary key, figures blob not null, tally blob not null);
    create table if not exists batches (query text primary key, newest integer not null);
"""


class HourlyFile:
    """A local file with one JSON line an hour. A stream keeps the tallies beside it, in `<path>.db`."""

    def __init__(self, path: str) -> None:
        self._path = path

    def add(self, tallies: Iterable[bytes], batch: tuple[str, int] | None = None) -> None:
        """`batch` is a stream's id and a micro-batch's number: one that is run again counts only once."""
        with closing(sqlite3.connect(self._path + ".db" if batch else "")) as database:
            database.executescript(_SCHEMA)
            with database:
                if batch is None or _is_new(database, batch):
                    for tally in tallies:
                        _merge(database, *msgpack.decode(tally, type=tuple[int, PackedTally]))
            with open(self._path + ".new", "wb") as file:
                file.writelines(
                    line + b"\n" for (line,) in database.execute("select figures from hours order by start")
                )
        os.replace(self._path + ".new", self._path)


def _is_new(database: sqlite3.Connection, batch: tuple[str, int]) -> bool:
    note = """insert into batches values (?, ?)
              on conflict (query) do update set newest = excluded.newest where newest < excluded.newest"""
    return database.execute(note, batch).rowcount > 0


def _merge(database: sqlite3.Connection, hour: int, news: PackedTally) -> None:
    tally = unpack_tally(news)
    for (stored,) in database.execute("select tally from hours where start = ?", (hour,)):
        tally.merge(unpack_tally(msgpack.decode(stored, type=PackedTally)))
    figures = json.encode(period(tally.counts(), hour, hour + HOUR))
    database.execute("replace into hours values (?, ?, ?)", (hour, figures, msgpack.encode(tally.pack())))
