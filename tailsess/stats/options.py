"""The values that the flags of `stats` take. Each raises ValueError with what it expected."""

import re
import time
from fractions import Fraction

from tailsess.analytics.periods import parse_time
from tailsess.config.option import duration


def quantile_list(text: str) -> dict[str, Fraction]:
    """Exact, because in floating point 0.07 of 100 is above 7."""
    words = text.replace(",", " ").split()
    if not words or not all(re.fullmatch(r"0?\.[0-9]{1,15}|[01](\.0*)?", word) for word in words):
        raise ValueError("expected numbers from 0 to 1, such as 0.5,0.9,0.99")
    return {f"{float(word):.15f}".rstrip("0").removesuffix("."): Fraction(word) for word in words}


def time_or_age(text: str) -> int:
    try:
        if text[-1:].lower() in "smhd":
            return time.time_ns() // 1000 - duration(text)
        return parse_time(text)
    except ValueError:
        raise ValueError(
            "expected a time such as 2026-05-28 or 2026-05-28T20:00, or an age such as 7d"
        ) from None
