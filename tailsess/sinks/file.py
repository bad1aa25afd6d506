"""The file sink: every record exactly once.

The note stored with the cursor marks where each file ended at that cursor, and no file is written before
a durable note has a mark for it. So after any failure, the records past the cursor that were already
written are among the lines past those marks. They are skipped, and the rest are appended.
"""

import asyncio
import os
from collections import Counter
from contextlib import suppress

import msgspec

from tailsess.errors import UsageError
from tailsess.sinks.appending import append_lines, appending, continue_file, sync_folder, take_turn
from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.dated import by_path
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.marks import Mark, is_being_compressed, lines_after
from tailsess.sinks.recent import RecentWrites, Write
from tailsess.sinks.sink import Feed

BATCH_BYTES = 1 << 20
UNSAVED_BYTES = 8 << 20
"""How far writing may run ahead of the durable cursor, which bounds what a recovery has to read."""
LOOK_SECONDS = 5.0
MARKS_KEPT = 8
COMPRESSION_LOOKS = 100
COMPRESSION_LOOK_SECONDS = 0.1


class Note(msgspec.Struct, frozen=True):
    marks: list[Mark]
    version: int = 1


class FileSink(BaseSink):
    def __init__(self, template: str, encoder: Encoder) -> None:
        super().__init__(template)
        self._encoder = encoder
        self._ends: dict[str, Mark] = {}
        """Where we left each file, the latest written last."""
        self._recent = RecentWrites()

    async def run(self, feed: Feed) -> None:
        cursor = _Cursor(feed)
        while True:
            try:
                return await self._deliver(feed, cursor)
            except _RotatedMeanwhile:
                continue
            except (OSError, UsageError) as error:
                self.failed(describe(error))
                await self.back_off()

    async def _deliver(self, feed: Feed, cursor: "_Cursor") -> None:
        offset, doubtful_until = cursor.offset, feed.cursor + feed.backlog
        written: Counter[bytes] = Counter()
        if offset < doubtful_until:
            await _wait_for_compression(cursor.marks)
            written = await asyncio.to_thread(self._already_written, cursor.marks)
        self._ends = {os.fsdecode(mark.path): mark for mark in cursor.marks}
        self._recent.forget_from(offset)
        while batch := await self._next_batch(feed, offset, cursor):
            for path, lines in by_path(self.name, batch).items():
                if unwritten := self._without(written, lines) if written else lines:
                    await self._write(path, unwritten, cursor)
            offset += len(batch)
            if offset >= doubtful_until:
                written.clear()
            # While lines remain to be skipped, new marks would hide them from the next recovery.
            if not written:
                self._ends = dict(list(self._ends.items())[-MARKS_KEPT:])
                await cursor.move(offset, list(self._ends.values()))
            self.recovered()

    async def _next_batch(self, feed: Feed, offset: int, cursor: "_Cursor") -> bytes:
        """For a while after a write, and at the end, also look whether the file has been truncated."""
        batch = None
        while self._recent and batch is None:
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    batch = await feed.read(offset, BATCH_BYTES)
            if not batch:
                for path in await asyncio.to_thread(_shrunk, self._ends):
                    await self._write(path, b"", cursor)
                self._recent.forget_old(asyncio.get_running_loop().time())
        return await feed.read(offset, BATCH_BYTES) if batch is None else batch

    async def _write(self, path: str, lines: bytes, cursor: "_Cursor") -> None:
        while True:
            expected = self._ends.pop(path, None)
            appended, end = await asyncio.to_thread(self._append, path, lines, expected)
            self._ends[path] = end
            if expected and appended:
                now = asyncio.get_running_loop().time()
                return self._recent.add(Write(now, cursor.offset, expected, lines))
            recent = self._recent.take(path)
            if recent and expected and end.inode == expected.inode and end.size < expected.size:
                lines = await asyncio.to_thread(self._missing_from_copy, recent) + lines
            await cursor.add(end)

    def _already_written(self, marks: list[Mark]) -> Counter[bytes]:
        lines: Counter[bytes] = Counter()
        for mark in marks:
            lines |= lines_after(mark) or Counter()
        return self._identities(lines)

    def _missing_from_copy(self, recent: list[Write]) -> bytes:
        copied = lines_after(recent[0].before, only_rotated=True)
        if copied is None:  # Emptied on purpose, or copied to somewhere that we cannot see.
            return b""
        return self._without(self._identities(copied), b"".join(write.lines for write in recent))

    def _identities(self, lines: Counter[bytes]) -> Counter[bytes]:
        return Counter(filter(None, map(self._encoder.identity, lines.elements())))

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
            end = Mark.at_end(descriptor, path)
            if as_left := expected is not None and expected.same_point(end):
                end = _append_at(end, descriptor, self._encoder.encode(lines) if lines else b"")
            else:
                sync_folder(os.path.dirname(os.path.realpath(path)))
            os.fsync(descriptor)
        return as_left, end


class _RotatedMeanwhile(Exception):
    """logrotate acted during a write, so only a recovery can tell what became of the records."""


def _append_at(start: Mark, descriptor: int, data: bytes) -> Mark:
    append_lines(descriptor, data)
    size = start.size + len(data)
    if data and os.lseek(descriptor, 0, os.SEEK_CUR) < size:
        os.ftruncate(
            descriptor, 0
        )  # It was emptied just before: start it properly, with its mark and header.
    end = Mark.at_end(descriptor, os.fsdecode(start.path))
    with suppress(FileNotFoundError):
        if end.size >= size and os.stat(start.path).st_ino == start.inode:
            return end
    raise _RotatedMeanwhile


async def _wait_for_compression(marks: list[Mark]) -> None:
    """Only a compressor that has read to the end can miss a write, and that one is nearly done."""
    for _ in range(COMPRESSION_LOOKS):
        if not await asyncio.to_thread(any, map(is_being_compressed, marks)):
            return
        await asyncio.sleep(COMPRESSION_LOOK_SECONDS)


def _shrunk(ends: dict[str, Mark]) -> list[str]:
    return [path for path, end in ends.items() if os.path.exists(path) and os.path.getsize(path) < end.size]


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
