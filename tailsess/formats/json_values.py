"""Where a JSON value ends, and what it is as a field."""

# Compiled by mypyc.

from typing import Final

from msgspec import MsgspecError, json, msgpack
from mypy_extensions import i64

from tailsess.formats.batch import span
from tailsess.formats.escapes import BACKSLASH, QUOTE
from tailsess.formats.numbers import digits
from tailsess.formats.reader import ESCAPED, decode, end_of
from tailsess.formats.scan import byte_at, find_either

DEEPEST: Final = 32
"""A value nested more deeply than this is given as its text."""


def skip_spaces(data: bytes, at: i64, end: i64) -> i64:
    while byte_at(data, at) <= ord(" ") and at < end:
        at += 1
    return at


def string_at(data: bytes, opening: i64, end: i64) -> i64:
    """The span within the quotes. It reaches `end` if they never close."""
    escaped: i64 = 0
    at = find_either(data, QUOTE, BACKSLASH, opening + 1, end)
    while at < end and byte_at(data, at) == BACKSLASH:
        escaped = ESCAPED
        at = find_either(data, QUOTE, BACKSLASH, at + 2, end)
    return span(opening + 1, at) | escaped


def word_end(data: bytes, at: i64, end: i64) -> i64:
    """Of a number, `true`, `false` or `null`."""
    stop = find_either(data, ord(","), ord("}"), at, end)
    while at < stop < end and byte_at(data, stop - 1) <= ord(" "):
        stop -= 1
    return stop


def nest_end(data: bytes, at: i64, end: i64, deepest: i64) -> i64:
    """Just past the object or array that opens here. Past `end` if it never closes or is too deep."""
    depth: i64 = 0
    while at < end and depth <= deepest:
        byte = byte_at(data, at)
        if byte == QUOTE:
            at = end_of(string_at(data, at, end))
        elif byte | 0x20 == ord("{"):  # Square brackets differ from braces by this bit.
            depth += 1
        elif byte | 0x20 == ord("}"):
            depth -= 1
            if not depth:
                return at + 1
        at += 1
    return end + 1


def typed(text: bytes) -> object:
    """Any value but a string. What a record or the state could not hold stays text."""
    size: i64 = len(text)
    if size <= 18 and (number := digits(text, 0, size)) >= 0:
        return number
    is_nest = byte_at(text, 0) | 0x20 == ord("{")
    if is_nest and nest_end(text, 0, size, DEEPEST) > size:
        return decode(text)
    try:
        value = json.decode(text)
        if is_nest or size > 18:
            msgpack.encode(value)
    except (MsgspecError, OverflowError, ValueError):
        return decode(text)
    return value
