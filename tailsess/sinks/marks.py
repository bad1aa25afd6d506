"""Finding out what reached an output file after a known point, wherever logrotate has put it since."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import msgspec
from xxhash import xxh3_64_intdigest

from tailsess.sinks.appending import take_turn
from tailsess.sources.compressed import DAMAGE, decompressing

ANCHOR_LENGTH = 512
MTIME_SLACK_SECONDS = 2
TAIL_BYTES = 64 << 20
"""Far more than is ever written past a durable mark."""


class Mark(msgspec.Struct, frozen=True):
    """A point in a file. Stored in the state, so fields may be added but never changed."""

    path: bytes
    inode: int
    size: int
    anchor: int
    """A hash of the bytes just before `size`, because inodes are reused and copies have their own."""
    modified: float

    @classmethod
    def at_end(cls, descriptor: int, path: str) -> "Mark":
        status = os.fstat(descriptor)
        start = max(0, status.st_size - ANCHOR_LENGTH)
        anchor = xxh3_64_intdigest(os.pread(descriptor, status.st_size - start, start))
        return cls(os.fsencode(path), status.st_ino, status.st_size, anchor, status.st_mtime)

    def same_point(self, other: "Mark") -> bool:
        return (self.inode, self.size, self.anchor) == (other.inode, other.size, other.anchor)


def lines_after(mark: Mark, *, only_rotated: bool = False) -> Counter[bytes] | None:
    """The whole lines after `mark`, made durable. None if no file has that point."""
    if mark.size and not only_rotated and (found := _lines_in(list(_live(mark)), mark)) is not None:
        return found
    while True:
        rotated = sorted(_rotated(mark))
        found = _lines_in(rotated if only_rotated else [*_live(mark), *rotated], mark)
        if rotated == sorted(_rotated(mark)):  # Otherwise logrotate is at work, and we may have missed one.
            return found


def is_being_compressed(mark: Mark) -> bool:
    """Then the plain file is about to go, and the archive may lack what was written to it last."""
    paths = {path for path, _ in _rotated(mark)}
    return any(os.path.splitext(path)[0] in paths for path in paths)


def _lines_in(files: list[tuple[str, bool]], mark: Mark) -> Counter[bytes] | None:
    found: Counter[bytes] | None = None
    for path, is_ours in files:
        with suppress(FileNotFoundError), open(path, "rb") as raw:
            take_turn(raw.fileno())
            contents = decompressing(raw)
            if (tail := _read_after(contents, mark)) is None:
                continue
            # Power loss can leave NULs where a write was not synced, and whole lines after them.
            whole = tail[: tail.partition(b"\0")[0].rfind(b"\n") + 1]
            if whole != tail and len(tail) < TAIL_BYTES and contents is raw and (is_ours or mark.size):
                with suppress(PermissionError):  # logrotate's copy may belong to another user.
                    os.truncate(path, mark.size + len(whole))
            os.fsync(raw.fileno())
            found = (found or Counter()) | Counter(whole.splitlines(keepends=True))
    return found


def _read_after(contents: BinaryIO, mark: Mark) -> bytes | None:
    start = max(0, mark.size - ANCHOR_LENGTH)
    try:
        contents.seek(start)
        matches = xxh3_64_intdigest(contents.read(mark.size - start)) == mark.anchor
        return contents.read(TAIL_BYTES) if matches else None
    except DAMAGE:  # An archive that is still being written: its original is beside it.
        return None


def _live(mark: Mark) -> Iterator[tuple[str, bool]]:
    """The marked path, and whether it is still the file that we wrote."""
    with suppress(FileNotFoundError):
        yield os.fsdecode(mark.path), os.stat(mark.path).st_ino == mark.inode


def _rotated(mark: Mark) -> Iterator[tuple[str, bool]]:
    """What logrotate may have made of the marked file, and whether its name says that it is ours."""
    folder, name = os.path.split(os.path.realpath(os.fsdecode(mark.path)))
    stem, extension = map(re.escape, os.path.splitext(name))
    # Strict, because another output of the same daemon, say out-2.jsonl, holds the very same lines.
    rotated = re.compile(
        rf"{stem}({extension}[._-]\d[\d._-]*|(\.\d+|-\d[\d-]{{7,}}){extension})(\.\w{{2,4}})?"
    )
    with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == name or not (entry.inode() == mark.inode or rotated.fullmatch(entry.name)):
                continue
            with suppress(FileNotFoundError):
                recent = entry.stat().st_mtime >= mark.modified - MTIME_SLACK_SECONDS
                if entry.is_file() and (recent or entry.inode() == mark.inode) and os.access(entry, os.R_OK):
                    yield entry.path, re.match(stem, entry.name) is not None
