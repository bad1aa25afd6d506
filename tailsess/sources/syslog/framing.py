"""A TCP stream to messages, one a line. A sender ends each with a newline, or puts its length first."""

import re

from tailsess.formats.lines import MAX_LINE, LineCutter

_LENGTH = re.compile(rb"(\d{1,9}) ")
_LENGTH_SO_FAR = re.compile(rb"\d{0,9}")


class BrokenFraming(Exception):
    pass


def as_lines(messages: list[bytes]) -> bytes:
    text = b"\n".join([*messages, b""])
    if text.count(b"\n") == len(messages) and b"\0" not in text:
        return text
    return b"".join(message.rstrip(b"\r\n\0").replace(b"\n", b"#012") + b"\n" for message in messages)


class CountedCutter:
    """Octet counting (RFC 6587), with the interface of `LineCutter`."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._needed = 0
        self._to_skip = 0
        self._broken = False

    @property
    def pending(self) -> int:
        return len(self._held)

    def feed(self, block: bytes) -> tuple[bytes, int]:
        if self._broken:
            raise BrokenFraming
        skipped = min(self._to_skip, len(block))
        self._to_skip -= skipped
        self._held += block[skipped:]
        if len(self._held) < self._needed:
            return b"", 0
        data, messages, at, too_long = bytes(self._held), [], 0, 0
        self._needed = 0
        while length := _LENGTH.match(data, at):
            start = length.end()
            end = start + int(length[1])
            if end - start > MAX_LINE:
                too_long += 1
                self._to_skip = max(0, end - len(data))
            elif end > len(data):
                self._needed = end - at
                break
            else:
                messages.append(data[start:end])
            at = end
        del self._held[:at]
        # The messages before the break are given first.
        self._broken = not (length or _LENGTH_SO_FAR.fullmatch(self._held))
        return as_lines(messages), too_long


class Deframer:
    """Tells the framing from the first bytes."""

    def __init__(self) -> None:
        self._first = b""
        self._cutter: LineCutter | CountedCutter | None = None

    @property
    def pending(self) -> int:
        return self._cutter.pending if self._cutter else len(self._first)

    def feed(self, block: bytes) -> tuple[bytes, int]:
        if self._cutter is None:
            block = self._first = self._first + block
            if re.fullmatch(rb"\d{1,9} ?", block):
                return b"", 0
            self._cutter = CountedCutter() if re.match(rb"\d{1,9} <", block) else LineCutter()
            self._first = b""
        return self._cutter.feed(block)
