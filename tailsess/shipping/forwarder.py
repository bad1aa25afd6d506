"""The daemon's stage when it ships: merges the logs by time and numbers their lines. No I/O and no clock.

The receiver gets every log down one connection and cannot reorder a backlog, so it is put in order here.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from msgspec import msgpack

from tailsess.config.option import SECOND
from tailsess.formats.plan import Parsed, Plan
from tailsess.sessions.changes import Changes
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sessions.notices import Notice
from tailsess.sessions.stream import Counts
from tailsess.shipping.parcels import Backlog, Packer
from tailsess.sources import envelope

SPACE = "shipping"


class Forwarder:
    def __init__(self, plan: Plan, host: bytes, run: bytes) -> None:
        """`run` is new at each start, so that offsets never repeat, even from a copy of the state."""
        self.counts = Counts()
        self._plan, self._host, self._run = plan, host, run
        self._packers: dict[str, Packer] = {}
        self._active: dict[str, Backlog] = {}
        """Those that have lines queued or more to read."""
        self._unsaved: set[str] = set()
        self._last_number = self._offset = 0
        self._messages: list[bytes] = []
        self._notices: list[Notice] = []

    def wants(self, stream: str) -> bool:
        return stream not in self._active or not self._active[stream].times

    def feed(self, chunk: Chunk, wall: int) -> None:
        if (packer := self._packers.get(chunk.stream)) is None:
            self._last_number += 1
            packer = self._packers[chunk.stream] = Packer(self._plan, Backlog(self._last_number))
        backlog = self._active[chunk.stream] = packer.backlog
        backlog.behind, backlog.finished = (
            chunk.progress is Progress.MORE,
            chunk.progress is Progress.FINISHED,
        )
        if chunk.head:
            packer.prime(chunk.head)
        if chunk.too_long:
            self.counts.lines += chunk.too_long
            self.counts.skipped["too_long"] += chunk.too_long
            self._notices.append(
                Notice("warning", "A line over 1 MiB was not shipped", {"file": chunk.label})
            )
        if chunk.data:
            self._count(packer.add(chunk.data), chunk.label)
        if backlog.finished and (rest := packer.flush()):
            self._count(rest, chunk.label)
        self._unsaved.add(chunk.stream)

    def drain(self, wall: int) -> None:
        ends = [
            backlog.times[-1] if backlog.times else -1 for backlog in self._active.values() if backlog.behind
        ]
        self._release(min(ends, default=None))

    def finish(self, reason: str) -> None:
        self._release(None)

    def tick(self, wall: int) -> None:
        pass

    def shift_wall(self, delta: int) -> None:
        pass

    def next_tick(self) -> int | None:
        return None

    def take_records(self) -> bytes:
        messages, self._messages = self._messages, []
        return b"".join(messages)

    def take_notices(self) -> Sequence[Notice]:
        notices, self._notices = self._notices, []
        return notices

    def replan(self, plan: Plan) -> None:
        self._plan = plan
        self._packers = {stream: Packer(plan, packer.save()) for stream, packer in self._packers.items()}

    def changes(self) -> Changes:
        unsaved, self._unsaved = {stream: self._packers.get(stream) for stream in self._unsaved}, set()
        values = {
            stream: msgpack.encode(packer.save()) if packer else None for stream, packer in unsaved.items()
        }
        return Changes({SPACE: values} if values else {})

    def restore(self, values: dict[str, dict[str, bytes]], journal: Iterable[tuple[int, bytes]]) -> None:
        for stream, saved in values.get(SPACE, {}).items():
            backlog = self._active[stream] = msgpack.decode(saved, type=Backlog)
            self._packers[stream] = Packer(self._plan, backlog)
            self._last_number = max(self._last_number, backlog.number)

    def _count(self, parsed: Parsed, label: str) -> None:
        self.counts.lines += parsed.lines
        self.counts.requests += parsed.batch.count()
        self.counts.skipped.update(parsed.skipped)
        self.counts.passed_over.update(parsed.passed_over)
        if parsed.samples:
            details: dict[str, object] = {"file": label, "why": parsed.samples[0].explanation}
            message = "Shipped a line without knowing its time or visitor. Is --format needed?"
            self._notices.append(Notice("warning", message, details))

    def _release(self, horizon: int | None) -> None:
        ready: list[tuple[int, bytes]] = []
        for stream, backlog in sorted(self._active.items(), key=lambda item: item[1].number):
            if count := len(backlog.times) if horizon is None else bisect_right(backlog.times, horizon):
                ready += zip(backlog.times[:count], backlog.tails, strict=False)
                del backlog.times[:count], backlog.tails[:count]
                self._unsaved.add(stream)
            if not (backlog.times or backlog.behind):
                del self._active[stream]
                if backlog.finished:
                    del self._packers[stream]
                    self._unsaved.add(stream)
        ready.sort(key=itemgetter(0))
        for second, group in groupby(ready, lambda line: line[0] // SECOND):
            start = envelope.before_offset(second, self._host, self._run)
            numbered = [b"%b%d%b" % (start, at, tail) for at, (_, tail) in enumerate(group, self._offset)]
            self._offset += len(numbered)
            self._messages += numbered
