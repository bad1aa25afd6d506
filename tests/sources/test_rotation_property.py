"""Seeded runs of writes, rotations and crashes on real files: every line is read once.

FOLLOW_SEEDS=10000 runs more of them.
"""

import gzip
import os
import random
import shutil
from collections import Counter
from contextlib import closing

import pytest

from tailsess.sources.files import follower
from tests.sources.driver import Driver

SEEDS = int(os.environ.get("FOLLOW_SEEDS", "100"))
HEADERS = [b"", b"", b"ip,date,time\n", b"".join(b"#remark %d %s\n" % (n, b"-" * 70) for n in range(40))]


class Server:
    """Writes one log, and rotates it in the ways that logrotate does."""

    def __init__(self, path, chance):
        self.path, self.chance = path, chance
        self.header = chance.choice(HEADERS)
        self.dated = chance.random() < 0.4
        self.flags = os.O_WRONLY | os.O_CREAT | chance.choice([os.O_APPEND, os.O_APPEND, 0])
        self.written, self.rotated = [], []
        self.rotations = 0
        self.half = b""
        self.descriptor = None
        self.reopen()

    def reopen(self):
        self.write(0)
        if self.descriptor:
            os.close(self.descriptor)
        self.descriptor, self.stale = os.open(self.path, self.flags), False
        os.write(self.descriptor, self.header)

    def write(self, count, cut=False):
        lines = [
            b"%s %d %s\n"
            % (self.path.name.encode(), len(self.written) + n, b"x" * self.chance.choice([0, 9, 200]))
            for n in range(count)
        ]
        self.written += lines
        text = self.half + b"".join(lines)
        end = self.chance.randint(0, len(text)) if cut else len(text)
        if end:
            os.write(self.descriptor, text[:end])
        self.half = text[end:]

    def rotate(self):
        """Yields wherever the follower may get to run."""
        if self.stale:
            self.reopen()
        yield from self._make_way()
        self.rotations += 1
        target = f"{self.path}-2026{self.rotations:04}" if self.dated else f"{self.path}.1"
        self.rotated.insert(0, target)
        if self.chance.random() < 0.5:
            os.rename(self.path, target)
            yield
            self.path.touch()
            self.stale = True
        else:
            self.write(0)
            yield from self._put(target, self.path.read_bytes())
            os.truncate(self.path, 0)
            yield
            os.write(self.descriptor, self.header)

    def compress(self):
        for index, name in enumerate(self.rotated):
            if not name.endswith(".gz") and not (index == 0 and self.stale):
                with open(name, "rb") as plain:
                    yield from self._put(name + ".gz", gzip.compress(plain.read(), 1))
                shutil.copystat(name, name + ".gz")
                os.unlink(name)
                self.rotated[index] += ".gz"

    def _make_way(self):
        for index, name in reversed([] if self.dated else list(enumerate(self.rotated))):
            self.rotated[index] = f"{self.path}.{index + 2}" + ".gz" * name.endswith(".gz")
            os.rename(name, self.rotated[index])
            yield

    def _put(self, name, data):
        cut = self.chance.randint(0, len(data))
        with open(name, "wb", buffering=0) as file:
            for part in (data[:cut], data[cut:]):
                file.write(part)
                yield


def let_follower_run(driver, chance):
    driver.loop.now += chance.choice([0, 0, 0.1, 1, 10, 400])
    roll = chance.random()
    if not driver.source:
        if roll < 0.15:
            driver.start()
    elif roll < 0.08:
        driver.stop()
    elif roll < 0.6:
        held_back = f":{chance.randint(1, 10)}"
        driver.poll(lambda stream: not stream.endswith(held_back))
        if chance.random() < 0.6:
            driver.commit()


def play(folder, seed):
    chance = random.Random(seed)
    servers = [Server(folder / name, chance) for name in ["a.log", "b.log"][: chance.randint(1, 2)]]
    patterns = chance.choice([[server.path for server in servers], [folder / "*.log"], [folder / "*"]])
    with closing(Driver(*patterns, max_open=chance.choice([1, 100, 100]))) as driver:
        driver.read()
        for _ in range(chance.randint(5, 50)):
            server, roll = chance.choice(servers), chance.random()
            if roll < 0.6:
                server.write(chance.choice([1, 1, 1, 2, 5, 30, 400]), cut=chance.random() < 0.3)
            elif roll < 0.7:
                server.reopen() if server.stale else None
            else:
                for _ in server.rotate() if roll < 0.9 else server.compress():
                    let_follower_run(driver, chance)
            let_follower_run(driver, chance)
        for server in servers:
            server.write(0)
            os.close(server.descriptor)
        driver.source or driver.start()
        for pause in (0, 10, 400, 400):
            driver.read(after=pause)
        assert len(driver.open_streams) <= len(servers)
    headers = {line for server in servers for line in server.header.splitlines(keepends=True)}
    read = Counter(line for line in driver.lines if line not in headers)
    written = Counter(line for server in servers for line in server.written)
    assert [line[:20] for line in written - read][:5] == [], "missed"
    assert [line[:20] for line in read - written][:5] == [], "repeated or torn"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_line_is_read_once(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(follower, "block_size", lambda streams: 8 << 10 if seed % 2 else 1 << 20)
    play(tmp_path, seed)
