"""`tailsess run`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command()
@schema_flags("run")
def command(**flags: Any) -> None:
    """Follow logs and write each session as it closes.

    LOG is a path, a quoted glob, or - for standard input. With any destination but stdout, state is kept,
    so that a restart neither loses nor repeats a session. SIGHUP reloads the config and the rules.

    \b
    Examples:
      tailsess run /var/log/nginx/access.log
      tailsess run '/var/log/nginx/*.log' -o sessions.jsonl
      tailsess run access.log -o tcp://collector:5170 --listen 127.0.0.1:9001
      tailsess run --config /etc/tailsess/tailsess.toml
    """
    import signal

    # Until the daemon takes these over there is nothing to reload or save, but they must not kill it.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from tailsess.cli.running import run
    from tailsess.config.load import load_settings

    run(lambda: load_settings(flags))
