"""Undoing the ways in which formats spell awkward characters."""

# Compiled by mypyc.

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from tailsess.formats.scan import byte_at, copy, find, holds

BACKSLASH: Final = 0x5C
QUOTE: Final = 0x22

_LETTERS: Final = b'"\\/bfnrtv'
_MEANINGS: Final = b'"\\/\b\f\n\r\t\v'


def write_unescaped(out: BytesWriter, data: bytes, start: i64, end: i64, escape: i64) -> None:
    """`escape` is the quote that CSV doubles, or the backslash of nginx, Apache and JSON alike."""
    while start < end:
        at = find(data, escape, start, end)
        copy(out, data, start, at)
        start = at + _write_one(out, data, at, end) if at < end else end


def unescaped(data: bytes, start: i64, end: i64) -> bytes:
    out = BytesWriter()
    write_unescaped(out, data, start, end, BACKSLASH)
    return out.getvalue()


def _write_one(out: BytesWriter, data: bytes, at: i64, end: i64) -> i64:
    """Write what the escape at `at` means, and return its length. An unknown one stands for itself."""
    letter = byte_at(data, at + 1) if at + 1 < end else i64(0)
    if letter == QUOTE:
        out.append(QUOTE)
        return 2
    if byte_at(data, at) == BACKSLASH:
        if letter == ord("x") and (code := _hex(data, at + 2, 2, end)) >= 0:
            out.append(u8(code))
            return 4
        if letter == ord("u") and (code := _hex(data, at + 2, 4, end)) >= 0:
            low = _hex(data, at + 8, 4, end) if holds(data, at + 6, b"\\u") else -1
            if 0xD800 <= code < 0xDC00 <= low < 0xE000:
                out.write(chr(0x10000 + ((code - 0xD800) << 10) + low - 0xDC00).encode())
                return 12
            out.write(chr(0xFFFD if 0xD800 <= code < 0xE000 else code).encode())
            return 6
        if (known := find(_LETTERS, letter, 0, len(_LETTERS))) < len(_LETTERS):
            out.append(u8(byte_at(_MEANINGS, known)))
            return 2
    out.append(u8(byte_at(data, at)))
    return 1


def _hex(data: bytes, start: i64, digits: i64, end: i64) -> i64:
    if start + digits > end:
        return -1
    code: i64 = 0
    for at in range(start, start + digits):
        byte = byte_at(data, at)
        if ord("0") <= byte <= ord("9"):
            code = code * 16 + byte - ord("0")
        elif ord("a") <= byte | 0x20 <= ord("f"):
            code = code * 16 + (byte | 0x20) - ord("a") + 10
        else:
            return -1
    return code


def without_pluses(agent: bytes) -> bytes:
    """IIS writes a space as `+`, and a `+` as itself. In a user agent the real ones come before a URL."""
    if ord(" ") in agent:
        return agent
    return agent.replace(b"+", b" ").replace(b"  http", b" +http").replace(b"( http", b"(+http")


def without_percents(agent: bytes) -> bytes:
    """CloudFront percent-encodes a user agent, and some characters twice."""
    agent = agent.replace(b"%2520", b" ").replace(b"%20", b" ")
    if ord("%") not in agent:
        return agent
    from urllib.parse import unquote_to_bytes

    return unquote_to_bytes(unquote_to_bytes(agent))
