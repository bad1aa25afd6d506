"""Settings from flags, which override the environment, which overrides the TOML file."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from tailsess.config.settings import SPECS, Settings, flag, toml_key, variable
from tailsess.errors import UsageError

# Kubernetes sets these in every pod that shares a namespace with a service called tailsess.
_SERVICE_LINK = r"TAILSESS_(\w+_)?(PORT|SERVICE)(_\w+)?"


def load_settings(flags: Mapping[str, Any], environ: Mapping[str, str] = os.environ) -> Settings:
    """`flags` holds what was typed, by option name, and perhaps `config`. Raises every problem at once."""
    settings, problems = read_settings(flags, environ)
    if problems:
        raise UsageError(*problems)
    return settings


def read_settings(
    flags: Mapping[str, Any], environ: Mapping[str, str] = os.environ
) -> tuple[Settings, list[str]]:
    """The settings that are good, and what is wrong with the rest."""
    problems: list[str] = []
    given: list[tuple[str, str, Any]] = []

    if path := flags.get("config") or environ.get("TAILSESS_CONFIG"):
        by_key = {toml_key(name): name for name in SPECS}
        for key, value in _read_toml(path).items():
            if name := by_key.get(key.replace("-", "_")):
                given.append((name, f"{path}: {key}", value))
            else:
                problems.append(f"{path}: {_unknown('key', key, by_key)}")

    by_variable = {variable(name): name for name in SPECS}
    for key, value in environ.items():
        if key.startswith("TAILSESS_") and key != "TAILSESS_CONFIG" and value:
            if name := by_variable.get(key):
                given.append((name, key, value))
            elif not re.fullmatch(_SERVICE_LINK, key):
                problems.append(_unknown("variable", key, by_variable))

    given += [(name, flag(name), flags[name]) for name in SPECS if flags.get(name) not in (None, ())]

    values = {}
    for name, place, value in given:
        spec = SPECS[name]
        try:
            values[name] = spec.parse(value)
        except ValueError as error:
            # Lists hold destinations, and those can hold passwords.
            shown = "" if spec.secret or spec.repeatable else f" is {value!r}"
            problems.append(f"{place}{shown}: {error}.")
    return Settings(**values), problems


def read_text(path: str, what: str) -> str:
    """A small file that the user wrote. `what` names it in the error."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"The {what} {path} is not UTF-8 text: save it as UTF-8.") from None


def _read_toml(path: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path, "config file"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, list(known), n=1)
    return f"unknown {kind} {name!r}: " + (f"did you mean {close[0]}?" if close else "see docs/options.md.")
