"""`tailsess top`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command()
@click.option("--connect", metavar="URL", help="Show a daemon that runs with --listen, in place of a LOG.")
@schema_flags("top")
def command(connect: str | None, **flags: Any) -> None:
    """Watch visitors on a live dashboard.

    Given LOGs, it follows them itself, keeps no state and writes nothing. With --connect, it shows a
    running daemon; if that has a token, put it in TAILSESS_TOKEN.

    \b
    Examples:
      tailsess top /var/log/nginx/access.log
      tailsess top '/var/log/nginx/*.log' --timeout 10m
      tailsess top --connect 127.0.0.1:9001
    """
    import asyncio
    import os

    from tailsess.config.load import load_settings
    from tailsess.config.settings import flag
    from tailsess.errors import UsageError

    settings = load_settings(flags)
    typed = [name for name, value in flags.items() if value not in (None, ()) and name != "config"]
    if connect and typed:
        name = "a LOG" if "logs" in typed else flag(typed[0])
        raise UsageError(f"--connect shows a daemon as it is configured, so {name} cannot go with it.")
    if not connect and not settings.logs:
        raise UsageError("Name a log or a daemon: tailsess top access.log, or top --connect 127.0.0.1:9001")
    if not connect and "-" in settings.logs:
        raise UsageError("top reads keys from standard input. Use `run - --listen` and `top --connect`.")
    if not (os.isatty(0) and os.isatty(1) and os.isatty(2)):
        raise UsageError("top needs a terminal. For a file or a pipe, use run, replay or report.")
    if connect:
        from tailsess.tui.top.remote import watch_daemon

        asyncio.run(watch_daemon(connect, settings.token))
    else:
        from tailsess.tui.top.local import watch_logs

        watch_logs(settings)
