"""A command's flags, made from the schema."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from tailsess.config.settings import SPECS, flag

F = TypeVar("F", bound=Callable[..., Any])


def schema_flags(command: str, *, logs: bool = True) -> Callable[[F], F]:
    """Give a command `LOG...`, `--config` and its options. `load_settings` takes the resulting keywords."""

    def decorate(function: F) -> F:
        for name, spec in reversed(SPECS.items()):
            if spec.secret or not (command in spec.commands or (command == "check" and spec.commands)):
                continue
            spellings = [spelling for spelling in (spec.short, flag(name)) if spelling]
            kind = click.Path(readable=False) if spec.metavar in ("FILE", "DIR", "DEST") else click.STRING
            click.option(
                *spellings, name, help=spec.help, metavar=spec.metavar, multiple=spec.repeatable, type=kind
            )(function)
        config_help = "A TOML file. Flags override TAILSESS_* variables, which override the file."
        click.option("--config", metavar="FILE", type=click.Path(readable=False), help=config_help)(function)
        if logs:
            click.argument("logs", nargs=-1, metavar="[LOG]...", type=click.Path(readable=False))(function)
        return function

    return decorate
