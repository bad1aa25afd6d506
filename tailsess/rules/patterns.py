"""`regexp` and `like`. RE2 never backtracks, so a match takes time in proportion to the text."""

import re
from typing import Any

from tailsess.rules.conditions import Matches, Pieces
from tailsess.rules.limits import MAX_PATTERN_PROGRAM
from tailsess.rules.nodes import Node


def compile_pattern(pattern: str, *, groups: bool = True) -> Any:
    """For matching UTF-8 bytes. Raises ValueError with what is wrong and what to do."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = not groups
    options.dot_nl = True
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(f"{reason}: use RE2's syntax, which has no look-around or back-references") from None
    if compiled.programsize > MAX_PATTERN_PROGRAM:
        raise ValueError("the pattern is too large: split it, or lower its repeat counts")
    return compiled


def regexp(place: str, part: Node, pattern: str) -> Node:
    return Matches(place, part, compile_pattern(pattern, groups=False))


def like(place: str, part: Node, pattern: str) -> Node:
    tokens = re.findall(r"(?s)\\[%_\\]|.", pattern)
    if "%" in tokens and "_" not in tokens:
        pieces = [""]
        for token in tokens:
            if token == "%":
                pieces.append("")
            else:
                pieces[-1] += token[-1]
        return Pieces(place, part, pieces)
    wildcards = {"%": ".*", "_": "."}
    return regexp(
        place, part, "".join(wildcards.get(token, f"\\x{{{ord(token[-1]):x}}}") for token in tokens)
    )
