"""The text in an open file, by offset. Offsets count from after any hole of NULs, and after decompression."""

import os
from contextlib import suppress

from tailsess.sources.compressed import DAMAGE, MAGIC_LENGTH, decompressing, is_compressed
from tailsess.sources.files.position import ALL_OF_IT, HEAD_BYTES, WINDOW, Place, digest

_BLOCK = 64 << 10


class NotYet(Exception):
    """The answer needs more time. Ask again."""


class Plain:
    def __init__(self, descriptor: int, first_byte: bytes) -> None:
        self._descriptor = descriptor
        self.hole = _after_hole(descriptor) if first_byte == b"\0" else 0

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, self.hole + offset)

    def start(self) -> bytes:
        return self.read(0, HEAD_BYTES)

    def length(self) -> int:
        return os.fstat(self._descriptor).st_size - self.hole

    def place_at(self, offset: int, effort: int = 0) -> Place | None:
        """None if the text is shorter than that."""
        return _place(offset, self.read(max(0, offset - WINDOW), min(offset, WINDOW)))


class Archive:
    """Cheap to read forwards, or again from the offset of the last read."""

    def __init__(self, descriptor: int) -> None:
        self.damage: str | None = None
        self._descriptor = descriptor
        self._places: dict[int, Place | None] = {ALL_OF_IT.offset: None}
        self._rewind()
        self._start = self.read(0, HEAD_BYTES)

    def read(self, offset: int, size: int) -> bytes:
        if offset < self._offset:
            self._rewind()
        while True:
            passed = min(offset - self._offset, len(self._buffer))
            del self._buffer[:passed]
            self._offset += passed
            if len(self._buffer) >= size or not self._decompress():
                return bytes(self._buffer[:size])

    def start(self) -> bytes:
        return self._start

    def packed_offset(self) -> int:
        return self._raw.tell()

    def place_at(self, offset: int, effort: int) -> Place | None:
        """Raises NotYet after decompressing `effort` bytes on the way there."""
        if offset not in self._places:
            first = max(0, offset - WINDOW)
            step = (self._offset if self._offset <= first else 0) + effort
            if step < first and self.read(step, 1):
                raise NotYet
            self._places[offset] = _place(offset, self.read(first, offset - first))
        return self._places[offset]

    def _rewind(self) -> None:
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        self._raw = open(self._descriptor, "rb", closefd=False)  # noqa: SIM115
        self._stream = decompressing(self._raw)
        self._buffer = bytearray()
        self._offset = 0
        self.damage = None

    def _decompress(self) -> bool:
        try:
            block = b"" if self.damage else self._stream.read1(_BLOCK)  # type: ignore[attr-defined]
        except DAMAGE as error:
            self.damage = str(error) or "damaged"
            return False
        self._buffer += block if self._offset or self._buffer else block.lstrip(b"\0")
        return bool(block)


Contents = Plain | Archive


def contents_of(descriptor: int) -> Contents:
    start = os.pread(descriptor, MAGIC_LENGTH, 0)
    return Archive(descriptor) if is_compressed(start) else Plain(descriptor, start[:1])


def _place(offset: int, window: bytes) -> Place | None:
    return Place(offset, digest(window)) if len(window) == min(offset, WINDOW) else None


def _after_hole(descriptor: int) -> int:
    """A writer without O_APPEND goes on at its old offset after a truncation, which leaves NULs before it."""
    offset = 0
    with suppress(OSError):
        offset = os.lseek(descriptor, 0, os.SEEK_DATA)
    while block := os.pread(descriptor, _BLOCK, offset):
        text = block.lstrip(b"\0")
        offset += len(block) - len(text)
        if text:
            break
    return offset
