"""Blocks of bytes to whole lines, in bounded memory."""

from typing import Final

MAX_LINE: Final = 1 << 20
"""The longest line that is read, in bytes before its newline."""


class LineCutter:
    def __init__(self) -> None:
        self.pending = 0
        """Bytes fed since the last newline."""
        self._held = bytearray()

    def feed(self, block: bytes) -> tuple[bytes, int]:
        """The lines that `block` completes, and how many were dropped before them for their length.

        A long line that lies within one block costs no memory to keep, and is left for the parser to skip.
        """
        end = block.rfind(b"\n") + 1
        if not end:
            self._hold(block)
            return b"", 0
        if end == len(block) and not self.pending:
            return block, 0
        first_end = block.find(b"\n")
        if self.pending + first_end > MAX_LINE:
            lines, too_long = block[first_end + 1 : end], 1
        else:
            lines, too_long = b"".join((self._held, memoryview(block)[:end])), 0
        self.pending = 0
        self._held.clear()
        self._hold(block[end:])
        return lines, too_long

    def finish(self) -> tuple[bytes, int]:
        """At the end of the input: a last line that lacks its newline, now with one."""
        return self.feed(b"\n") if self.pending else (b"", 0)

    def _hold(self, part: bytes) -> None:
        self.pending += len(part)
        if self.pending > MAX_LINE:
            self._held.clear()
        else:
            self._held += part
