"""JSON values written straight into a buffer, which is several times faster than building objects."""

# Compiled by mypyc.

from datetime import date
from typing import Final

from librt.strings import BytesWriter, write_u16_le
from mypy_extensions import i64, u8, u16

from tailsess.config.option import SECOND

_DAY: Final = 86_400 * SECOND
_DAYS_BEFORE_1970: Final = 719_163
_ZERO: Final = ord("0")
_HEX_DIGITS: Final = b"0123456789abcdef"

EARLIEST_TIME: Final = (1 - _DAYS_BEFORE_1970) * _DAY
LATEST_TIME: Final = 253_402_300_800 * SECOND - 1
"""The end of the year 9999."""


def write_hex(out: BytesWriter, digest: bytes) -> None:
    index: i64 = 0
    length: i64 = len(digest)
    while index < length:
        byte: i64 = digest[index]
        high: i64 = _HEX_DIGITS[byte >> 4]
        low: i64 = _HEX_DIGITS[byte & 15]
        write_u16_le(out, u16(high | low << 8))
        index += 1


def write_count(out: BytesWriter, count: i64) -> None:
    if count >= 10:
        write_count(out, count // 10)
    out.append(u8(_ZERO + count % 10))


def write_seconds(out: BytesWriter, microseconds: i64) -> None:
    write_count(out, microseconds // SECOND)
    fraction = microseconds % SECOND
    if fraction:
        out.append(ord("."))
    while fraction:
        out.append(u8(_ZERO + fraction // 100_000))
        fraction = fraction % 100_000 * 10


def _write_pair(out: BytesWriter, number: i64) -> None:
    write_u16_le(out, u16(_ZERO + number // 10 | _ZERO + number % 10 << 8))


class TimeWriter:
    """RFC 3339 in UTC, with three or six decimals where the time has any."""

    def __init__(self) -> None:
        self._day: i64 = 0
        self._date = b'"1970-01-01T'

    def write(self, out: BytesWriter, time: i64) -> None:
        day = time // _DAY
        if day != self._day:
            self._day = day
            self._date = f'"{date.fromordinal(_DAYS_BEFORE_1970 + day)}T'.encode()
        out.write(self._date)
        second = time % _DAY // SECOND
        _write_pair(out, second // 3600)
        out.append(ord(":"))
        _write_pair(out, second // 60 % 60)
        out.append(ord(":"))
        _write_pair(out, second % 60)
        fraction = time % SECOND
        if fraction:
            out.append(ord("."))
            _write_pair(out, fraction // 10_000)
            if fraction % 1000:
                _write_pair(out, fraction // 100 % 100)
                _write_pair(out, fraction % 100)
            else:
                out.append(u8(_ZERO + fraction // 1000 % 10))
        out.write(b'Z"')
