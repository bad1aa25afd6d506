"""Whole numbers in a line."""

# Compiled by mypyc.

import re
from typing import Final

from mypy_extensions import i64

from tailsess.formats.reader import cut, end_of, start_of
from tailsess.formats.scan import byte_at

NOT_A_NUMBER: Final[i64] = -1
_MOST_DIGITS: Final = 13
_GROUPED: Final = rb"\d{1,3}(?:(?:[,.' _]|\xc2?\xa0|\xe2\x80[\xaf\x99])\d{3}){1,3}(?=(?:[.,]\d\d?)?$)"


def is_digit(byte: i64) -> bool:
    return ord("0") <= byte <= ord("9")


def skip_digits(data: bytes, at: i64, end: i64) -> i64:
    while at < end and is_digit(byte_at(data, at)):
        at += 1
    return at


def digits(data: bytes, start: i64, end: i64) -> i64:
    """The value of up to 18 digits, or `NOT_A_NUMBER`."""
    value: i64 = 0
    for at in range(start, end):
        byte = byte_at(data, at)
        if not is_digit(byte):
            return NOT_A_NUMBER
        value = value * 10 + byte - ord("0")
    return value


def count(data: bytes, where: i64) -> i64:
    """A status or a size, or `NOT_A_NUMBER`."""
    start, end = start_of(where), end_of(where)
    if end - start > 2 and byte_at(data, end - 2) == ord(".") and byte_at(data, end - 1) == ord("0"):
        end -= 2
    if start >= end or byte_at(data, start) == ord("-"):
        return NOT_A_NUMBER
    value = digits(data, start, end) if end - start <= _MOST_DIGITS else NOT_A_NUMBER
    return value if value >= 0 else _spelt_otherwise(cut(data, where))


def _spelt_otherwise(text: bytes) -> i64:
    """With its thousands grouped, a decimal comma, a sign or an exponent."""
    if grouped := re.match(_GROUPED, text):
        text = re.sub(rb"\D", b"", grouped[0])
    try:
        value = float(text.replace(b",", b"."))
    except ValueError:
        return NOT_A_NUMBER
    return int(value) if 0 <= value < 10.0**_MOST_DIGITS else NOT_A_NUMBER
