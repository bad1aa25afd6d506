"""Drives a pipeline with hits and injected time, keeping its state as a store would."""

from collections import defaultdict

from tailsess.assemble import build_pipeline
from tailsess.config.load import load_settings
from tailsess.sessions.chunk import Chunk, Progress
from tests.reference import Hit, log_of, records_in

SECOND = 1_000_000
T0 = 1_500_000_000
"""Where stamps begin: years before `WALL`, so that no stamp is believed for matching the clock."""
WALL = 1_800_000_000 * SECOND


def hit(offset, visitor=1, **more):
    return Hit(T0 + offset, f"192.0.2.{visitor}", **more)


class Driver:
    def __init__(self, live=False, **flags):
        self.settings = load_settings({name: str(value) for name, value in flags.items()}, {})
        self.pipeline = build_pipeline(self.settings, durable=True)
        self.wall = WALL if live else 0
        self.progress = Progress.AT_END if live else Progress.MORE
        self.records, self.notices = [], []
        self.values, self.journal = defaultdict(dict), {}

    def feed(self, hits, stream="a", progress=None, written=None, drain=True):
        chunk = Chunk(stream, stream, log_of(hits), progress or self.progress, written)
        self.pipeline.feed(chunk, self.wall)
        if drain:
            self.pipeline.drain(self.wall)
        return self._collect()

    def wait(self, seconds):
        """Sleep as the daemon does, waking only when the pipeline asks to. Returns what closed."""
        until = self.wall + round(seconds * SECOND)
        while (wake := self.pipeline.next_tick()) is not None and wake <= until:
            self.wall = max(self.wall, wake)
            self.pipeline.tick(self.wall)
            assert self.pipeline.next_tick() is None or self.pipeline.next_tick() > self.wall
        self.wall = until
        return self._collect()

    def finish(self):
        self.pipeline.finish("end_of_input")
        self._collect()
        return self.records

    def commit(self):
        changes = self.pipeline.changes()
        for space, values in changes.values.items():
            merged = self.values[space] | values
            self.values[space] = {name: value for name, value in merged.items() if value is not None}
        if changes.journal:
            self.journal[changes.journal_number] = changes.journal
        self.journal = {
            number: entry for number, entry in self.journal.items() if number >= changes.keep_from
        }
        return changes

    def restart(self, **flags):
        self.commit()
        if flags:
            self.settings = load_settings(flags, {})
        self.pipeline = build_pipeline(self.settings, durable=True)
        self.pipeline.restore(self.values, sorted(self.journal.items(), reverse=True))
        return self._collect()

    def _collect(self):
        fresh = records_in(self.pipeline.take_records())
        self.records += fresh
        self.notices += self.pipeline.take_notices()
        return fresh


def replayed(hits, **flags):
    driver = Driver(**flags)
    driver.feed(hits, progress=Progress.FINISHED)
    return driver.finish()


def brief(records):
    """(visitor, requests) of each."""
    return [(int(record["ip"].rpartition(".")[2]), record["requests"]) for record in records]
