"""The file sink: every record exactly once.

The note stored with the cursor marks where each file ended at that cursor, and no file is written before
a durable note has a mark for it. So after any failure, the records past the cursor that were already
written are among the lines past those marks. They are skipped, and the rest are appended.
"""

import asyncio
import os
from collections import Counter

import msgspec

from tailsess.errors import UsageError
from tailsess.sinks.appending import append_lines, appending, continue_file, sync_folder, take_turn
from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.dated import by_path
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.marks import Mark, lines_after
from tailsess.sinks.sink import Feed

BATCH_BYTES = 1 << 20
UNSAVED_BYTES = 8 << 20
"""How far writing may run ahead of the durable cursor, which bounds what a recovery has to read."""
RECOVERY_BYTES = 64 << 20
MARKS_KEPT = 8


class Note(msgspec.Struct, frozen=True):
    marks: list[Mark]
    version: int = 1


class FileSink(BaseSink):
    def __init__(self, template: str, encoder: Encoder) -> None:
        super().__init__(template)
        self._encoder = encoder

    async def run(self, feed: Feed) -> None:
        cursor = _Cursor(feed)
        while True:
            try:
                return await self._deliver(feed, cursor)
            except (OSError, UsageError) as error:
                self.failed(describe(error))
                await self.back_off()

    async def _deliver(self, feed: Feed, cursor: "_Cursor") -> None:
        offset, doubtful_until = cursor.offset, feed.cursor + feed.backlog
        written: Counter[bytes] = Counter()
        if offset < doubtful_until:
            written = await asyncio.to_thread(self._already_written, cursor.marks)
        ends = {os.fsdecode(mark.path): mark for mark in cursor.marks}
        while batch := await feed.read(offset, BATCH_BYTES):
            for path, lines in by_path(self.name, batch).items():
                unwritten = self._without(written, lines) if written else lines
                while True:
                    appended, end = await asyncio.to_thread(
                        self._append, path, unwritten, ends.pop(path, None)
                    )
                    ends[path] = end
                    if appended:
                        break
                    await cursor.add(end)
            offset += len(batch)
            if offset >= doubtful_until:
                written.clear()
            # While lines remain to be skipped, new marks would hide them from the next recovery.
            if not written:
                ends = dict(list(ends.items())[-MARKS_KEPT:])
                await cursor.move(offset, list(ends.values()))
            self.recovered()

    def _already_written(self, marks: list[Mark]) -> Counter[bytes]:
        lines: Counter[bytes] = Counter()
        for mark in marks:
            lines |= lines_after(mark, RECOVERY_BYTES) or Counter()
        return Counter(map(self._encoder.identity, lines.elements()))

    def _without(self, written: Counter[bytes], lines: bytes) -> bytes:
        """Leave out the records that are in `written`, and strike them from it."""
        kept = []
        for line in lines.splitlines(keepends=True):
            encoded = self._encoder.encode(line)
            identity = self._encoder.identity(encoded[encoded.rfind(b"\n", 0, -1) + 1 :])
            if written[identity] > 1:
                written[identity] -= 1
            elif not written.pop(identity, 0):
                kept.append(line)
        return b"".join(kept)

    def _append(self, path: str, lines: bytes, expected: Mark | None) -> tuple[bool, Mark]:
        """Append only if the file still ends at `expected`. Says whether it did, and where the file ends."""
        with appending(path) as descriptor:
            take_turn(descriptor)
            continue_file(descriptor, path, self._encoder)
            if as_left := expected is not None and expected.same_point(Mark.at_end(descriptor, path)):
                append_lines(descriptor, self._encoder.encode(lines) if lines else b"")
            else:
                sync_folder(os.path.dirname(os.path.realpath(path)))
            end = Mark.at_end(descriptor, path)
            os.fsync(descriptor)
        return as_left, end


class _Cursor:
    """The feed's cursor, with the marks that go with it."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self.offset = self._saved_offset = feed.cursor
        self.marks = msgspec.msgpack.decode(feed.note, type=Note).marks if feed.note else []

    async def add(self, mark: Mark) -> None:
        self.marks = [*self.marks, mark]
        await self._save()

    async def move(self, offset: int, marks: list[Mark]) -> None:
        self.offset, self.marks = offset, marks
        if offset - self._saved_offset < UNSAVED_BYTES:
            self._feed.advance(offset, self._note())
        else:
            await self._save()

    async def _save(self) -> None:
        await self._feed.save(self.offset, self._note())
        self._saved_offset = self.offset

    def _note(self) -> bytes:
        return msgspec.msgpack.encode(Note(self.marks))
