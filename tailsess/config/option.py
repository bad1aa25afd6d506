"""How an option is declared, and the kinds of value that options take."""

import re
from collections.abc import Callable
from dataclasses import field
from typing import Any, Final, NamedTuple, TypeVar

T = TypeVar("T")

SECOND: Final = 1_000_000
"""Every time and duration in tailsess is a whole number of microseconds."""

_DURATION_UNITS = {"ms": 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86400 * SECOND}
_DURATION_PART = r"(\d{1,15}(?:\.\d*)?|\.\d+)\s*(ms|s|m|h|d)\s*"
_LONGEST_DURATION = 36_500 * _DURATION_UNITS["d"]


class Spec(NamedTuple):
    """What the flag, the environment variable, the TOML key and the reference page are made from."""

    parse: Callable[[Any], Any]
    """Takes a flag's text or a TOML value. Raises ValueError with a phrase that says what is expected."""
    metavar: str
    help: str
    commands: frozenset[str]
    short: str
    repeatable: bool
    secret: bool


def option(
    default: T,
    parse: Callable[[Any], T | None],
    metavar: str,
    help: str,
    *,
    commands: str = "run replay top report spark",
    short: str = "",
    repeatable: bool = False,
    secret: bool = False,
) -> T:
    """Declare `some_name`: the flag `--some-name`, the variable `TAILSESS_SOME_NAME` and the TOML key.

    `commands` have the flag; `check` has them all. A secret has no flag, because `ps` shows flags.
    """
    spec = Spec(parse, metavar, help, frozenset(commands.split()), short, repeatable, secret)
    return field(default=default, metadata={"spec": spec})


def text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("expected some text")
    return value


def texts(value: Any) -> tuple[str, ...]:
    """A list, or one string of items parted by white space, quoted as in a shell."""
    if isinstance(value, str):
        import shlex

        value = shlex.split(value)
    if not isinstance(value, list | tuple):
        raise ValueError("expected a list of strings")
    return tuple(text(item) for item in value)


def names(value: Any) -> tuple[str, ...]:
    """A list, or one string of names parted by commas."""
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    return tuple(dict.fromkeys(texts(value)))


def choice(*allowed: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if (word := str(value).strip().lower()) not in allowed:
            raise ValueError(f"expected one of {', '.join(allowed)}")
        return word

    return parse


def some_of(*allowed: str) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: tuple(choice(*allowed)(name) for name in names(value))


def integer(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", str(value).strip()) or not least <= int(value) <= most:
            raise ValueError(f"expected a whole number from {least:,} to {most:,}")
        return int(value)

    return parse


def byte_size(value: Any) -> int:
    match = re.fullmatch(r"([0-9]{1,15})\s*(?:([kmgt])i?)?b?", str(value).strip().lower())
    if not match or not int(match[1]):
        raise ValueError("expected a size such as 512K, 64M or 1G")
    return int(match[1]) << 10 * " kmgt".index(match[2] or " ")


def duration(value: Any) -> int:
    """`90`, `90s`, `500ms`, `0.45s`, `1h30m` or `1d`, in microseconds."""
    spelt = str(value).strip().lower()
    if re.fullmatch(r"[\d.]+", spelt):
        spelt += "s"
    if not re.fullmatch(f"(?:{_DURATION_PART})+", spelt):
        raise ValueError("expected a duration such as 90, 90s, 500ms, 1h30m or 1d")
    total = sum(round(float(n) * _DURATION_UNITS[unit]) for n, unit in re.findall(_DURATION_PART, spelt))
    if total > _LONGEST_DURATION:
        raise ValueError("expected a duration of at most 36500d")
    return total


def positive_duration(value: Any) -> int:
    if not (microseconds := duration(value)):
        raise ValueError("expected a duration above zero")
    return microseconds


def duration_or_off(value: Any) -> int | None:
    return None if value is False or str(value).strip().lower() == "off" else positive_duration(value)
