"""Options for rules and filters."""

from dataclasses import dataclass
from typing import Any

from tailsess.config.option import option, text, texts


def expressions(value: Any) -> tuple[str, ...]:
    """A list, or one expression, whose spaces and quotes are its own."""
    return texts([value] if isinstance(value, str) else value)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RuleOptions:
    rules: str | None = option(
        None, text, "FILE", "Rules that say what a session is and what it remembers. Default: none."
    )
    ignore: tuple[str, ...] = option(
        (),
        expressions,
        "EXPR",
        "Leave out requests that match, such as \"path = '/health'\". Repeatable. Default: none.",
        repeatable=True,
    )
    where: tuple[str, ...] = option(
        (),
        expressions,
        "EXPR",
        'Write only sessions that match, such as "bot is null". Repeat to require several. Default: all.',
        repeatable=True,
    )
