"""Small logs, and a pipeline with the hourly figures whose store is a dictionary."""

import json
import random
import time
from collections import defaultdict
from typing import NamedTuple

from tailsess.analytics.archive import StoredArchive
from tailsess.analytics.figures import Figures
from tailsess.analytics.overview import Query
from tailsess.assemble import build_pipeline
from tailsess.config.load import load_settings
from tailsess.sessions.chunk import Chunk, Progress

MIDNIGHT = 1_780_012_800
"""2026-05-29, in seconds."""
SECOND = 1_000_000
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


class Hit(NamedTuple):
    time: int
    ip: str = "192.0.2.1"
    path: str = "/"
    referrer: str = "-"
    agent: str = FIREFOX
    status: int = 200

    def line(self):
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(self.time))
        request = f'"GET {self.path} HTTP/1.1" {self.status} 100'
        return f'{self.ip} - - [{stamp}] {request} "{self.referrer}" "{self.agent}"\n'.encode()

    def is_page(self):
        return self.status == 200 and not self.path.endswith(".css")


def address(number):
    return f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def log_of(hits):
    return b"".join(hit.line() for hit in hits)


def traffic(seed, count, hours):
    dice = random.Random(seed)
    hits = []
    while len(hits) < count:
        now, ip = MIDNIGHT + dice.randrange(hours * 3600), address(dice.randrange(count // 10))
        agent = GOOGLEBOT if dice.random() < 0.15 else FIREFOX
        for _ in range(dice.choice([1, 1, 2, 5, 9])):
            path = dice.choice(["/", "/", "/a", "/b", "/c", "/app.css"])
            referrer = dice.choice(["-", "-", "https://a.example/", "https://b.example/"])
            hits.append(Hit(now, ip, path, referrer, agent, dice.choice([200, 200, 200, 404])))
            now += dice.choice([0, 1, 10, 45, 700])
    return sorted(hits, key=lambda hit: hit.time)


class Rig:
    def __init__(self, before=None, **flags):
        """With `before`, it is that rig started again from its last commit."""
        self.values = before.values if before else defaultdict(dict)
        self.journal = before.journal if before else {}
        self.settings = load_settings(flags, {})
        archive = StoredArchive(self.stored)
        self.figures = Figures(self.settings, archive)
        self.ledger = self.figures.ledger
        extensions = [*self.figures.extensions, archive]
        secret = None if self.settings.anonymize_secret else b"s" * 32
        self.pipeline = build_pipeline(self.settings, secret=secret, durable=True, extensions=extensions)
        loaded = {space: values for space, values in self.values.items() if space != archive.name}
        self.pipeline.restore(loaded, sorted(self.journal.items(), reverse=True))
        self.records = []

    def stored(self, space, first, last):
        values = self.values[space]
        names = [first] if first == last else values
        return {name: values[name] for name in names if name in values and first <= name <= last}

    def feed(self, hits):
        self.pipeline.feed(Chunk("log", "log", log_of(hits), Progress.AT_END), 0)
        self.pipeline.drain(0)

    def commit(self):
        changes = self.pipeline.changes()
        for space, values in changes.values.items():
            self.values[space] = {n: v for n, v in (self.values[space] | values).items() if v is not None}
        if changes.journal:
            self.journal[changes.journal_number] = changes.journal
        for number in [number for number in self.journal if number < changes.keep_from]:
            del self.journal[number]
        records = self.pipeline.take_records()
        self.figures.note_records(records)
        self.records += map(json.loads, records.splitlines())
        return changes

    def finish(self):
        self.pipeline.finish("end_of_input")
        self.commit()

    def overview(self, now=0, **query):
        return self.figures.overview(self.pipeline, Query(**query), now)
