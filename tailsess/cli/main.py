"""The entry point. A command's module is imported only when that command is used."""

import os
import signal
import sys
from importlib import import_module

import click

from tailsess.errors import TailsessError
from tailsess.text import printable

COMMANDS = ("run", "replay", "edgar", "stats", "report", "top", "check", "demo", "ship", "merge", "spark")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"tailsess.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            return 0
        except BrokenPipeError:  # `| head` is no failure, but click would make it one.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return 0


def _show_version(ctx: click.Context, _option: click.Parameter, asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from tailsess.formats import batch

        build = "interpreted" if batch.__file__.endswith(".py") else "compiled"
        click.echo(f"tailsess {version('tailsess')} ({build})")
        ctx.exit()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, and whether it is compiled.",
)
def tailsess() -> None:
    """Live visitor sessions from web-server logs.

    \b
    Examples:
      tailsess demo
      tailsess run /var/log/nginx/access.log
      tailsess replay access.log* -o sessions.jsonl

    \b
    Shell completion (also zsh_source and fish_source):
      eval "$(_TAILSESS_COMPLETE=bash_source tailsess)"
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Until a command handles it in its own way.
    try:
        status = tailsess.main(prog_name="tailsess", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        status = _complain(error.format_message(), error.exit_code)
    except TailsessError as error:
        status = _complain(str(error), error.exit_status)
    except (click.Abort, KeyboardInterrupt):
        status = 0
    except OSError as error:
        status = _complain(f"{error.filename or 'Stopped'}: {error.strerror or error}.", 1)
    sys.exit(status)


def _complain(message: str, status: int) -> int:
    for line in message.split("\n"):
        print(f"tailsess: {printable(line)}", file=sys.stderr)
    return status
