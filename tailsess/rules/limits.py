"""Every bound on rules and on what they keep. docs/rules.md states them."""

# Compiled by mypyc.

from typing import Final

MAX_SOURCE: Final = 1 << 20
"""Characters in a rules file."""
MAX_NESTING: Final = 64
"""Of an expression, and of a value that `fromJson` reads."""
MAX_PATTERN_PROGRAM: Final = 10_000
"""RE2 instructions, about one for each character of a pattern once its repeats are written out."""
MAX_MATCHED_TEXT: Final = 1 << 16
MAX_MATCH_WORK: Final = 1 << 25
"""A text's characters times a pattern's instructions, which is what a match costs at worst."""
MAX_TEXT: Final = 1 << 20
"""Characters in a text that an expression makes."""
DEFAULT_LIST_LENGTH: Final = 1000
MAX_LIST_LENGTH: Final = 10_000
MAX_SESSION_SIZE: Final = 1 << 20
"""A session's state and metadata together, as `memory.size_of` counts."""
MAX_COUNTER_VALUES: Final = 1000
MAX_COUNTER_VALUE_LENGTH: Final = 200


def longest_match(instructions: int) -> int:
    """The longest text that a pattern of this size is given."""
    return min(MAX_MATCHED_TEXT, MAX_MATCH_WORK // instructions)
