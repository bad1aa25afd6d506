"""The language's values, which are JSON's, and how one kind stands in for another."""

# Compiled by mypyc.

import re
from typing import Any, Final

from msgspec import json
from mypy_extensions import i64

LARGEST_WHOLE: Final = (1 << 63) - 1
_LARGEST_DECIMAL: Final = 1.7976931348623157e308
_NUMBER: Final = re.compile(r"[-+]?(?:[0-9]+(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")

# What `order` gives, as bits, so that a comparison is the set of those it accepts.
BELOW: Final = 1
EQUAL: Final = 2
ABOVE: Final = 4
UNORDERED: Final = 0


def kind_of(value: object) -> str:
    if isinstance(value, str):
        return "a text"
    if isinstance(value, bool):
        return "a boolean"
    if isinstance(value, int | float):
        return "a number"
    return "a list" if isinstance(value, list) else "an object"


def in_range(number: object) -> bool:
    """Whether JSON and the stored state can both hold it."""
    if isinstance(number, int):
        return -LARGEST_WHOLE <= number <= LARGEST_WHOLE
    return isinstance(number, float) and abs(number) <= _LARGEST_DECIMAL


def to_number(value: object) -> int | float | None:
    """A number, or a text that spells one, since most formats log nothing but text."""
    if isinstance(value, str):
        if len(value) <= 18 and value.isdigit() and value.isascii():
            return int(value)
        spelt = _NUMBER.fullmatch(value) if len(value) <= 400 else None
        if spelt is None:
            return None
        number: int | float = float(value) if spelt.lastindex else int(value)
        return number if in_range(number) else None
    unnarrowed: Any = value  # Compiled code would unbox a narrowed number, only to box it again.
    is_number = (isinstance(value, int) and not isinstance(value, bool)) or isinstance(value, float)
    return unnarrowed if is_number else None


def to_text(value: object) -> str | None:
    """A text, or a number or boolean as JSON spells it."""
    if isinstance(value, str):
        return value
    return json.encode(value).decode() if isinstance(value, int | float) else None


def order(left: object, right: object) -> i64:
    """How two values that are not null compare."""
    if isinstance(left, str) and isinstance(right, str):
        return EQUAL if left == right else BELOW if left < right else ABOVE
    if isinstance(left, int) and isinstance(right, int):
        if isinstance(left, bool) != isinstance(right, bool):
            return UNORDERED
        return EQUAL if left == right else BELOW if left < right else ABOVE
    first, second = to_number(left), to_number(right)
    if first is None or second is None:
        return UNORDERED
    return EQUAL if first == second else BELOW if first < second else ABOVE
