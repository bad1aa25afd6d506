import json
import subprocess
import sys
from pathlib import Path

from tailsess.assemble import build_parts
from tailsess.config.load import load_settings
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sessions.pipeline import Pipeline
from tests.reference import records_in

EXAMPLES = Path(__file__).parents[2] / "config" / "rules"
TAILSESS = [sys.executable, "-m", "tailsess"]
START = 1_780_000_000_000
EVERYTHING = "sessions,begins,requests"
BY_USER = '@Session("Visit") select user as _pk_, at as _timestamp_ from Request;\n'


def event(second, user="ann", **fields):
    return {"user": user, "at": START + round(second * 1000), **fields}


def lines_of(events):
    return b"".join(json.dumps(one).encode() + b"\n" for one in events)


def of_type(records, kind):
    return [record for record in records if record["type"] == kind]


def tailsess(*arguments):
    return subprocess.run([*TAILSESS, *map(str, arguments)], capture_output=True, text=True, timeout=60)


class Run:
    """A durable pipeline under rules, with a stand-in for the store."""

    def __init__(self, rules, /, **flags):
        self.settings = load_settings({"emit": EVERYTHING, "lateness": "0", **flags}, {})
        self.rules = rules
        self.pipeline = Pipeline(self._parts(), durable=True)
        self.records = []
        self.values, self.journal = {}, {}

    def _parts(self):
        return build_parts(self.settings, secret=b"s" * 32, rules_text=self.rules)

    def feed(self, log):
        data = log if isinstance(log, bytes) else lines_of(log)
        self.pipeline.feed(Chunk("log", "log", data, Progress.AT_END), 0)
        self.pipeline.drain(0)
        return self._collect()

    def finish(self):
        self.pipeline.finish("end_of_input")
        return self._collect()

    def _collect(self):
        self.records += records_in(self.pipeline.take_records())
        return self

    def commit(self):
        changes = self.pipeline.changes()
        for space, changed in changes.values.items():
            merged = self.values.get(space, {}) | changed
            self.values[space] = {name: value for name, value in merged.items() if value is not None}
        if changes.journal:
            self.journal[changes.journal_number] = changes.journal
        self.journal = {number: blob for number, blob in self.journal.items() if number >= changes.keep_from}
        return self

    def restart(self):
        self.commit()
        self.pipeline = Pipeline(self._parts(), durable=True)
        self.pipeline.restore(self.values, sorted(self.journal.items(), reverse=True))
        return self

    def reload(self, rules):
        self.rules = rules
        self.pipeline.reconfigure(self._parts())
        return self

    @property
    def sessions(self):
        return of_type(self.records, "session")

    @property
    def begins(self):
        return of_type(self.records, "begin")

    @property
    def requests(self):
        return of_type(self.records, "request")


def replayed(rules, log, **flags):
    return Run(rules, **flags).feed(log).finish()


def column(records, name):
    return [record.get(name) for record in records]
