"""`tailsess check`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command("check")
@schema_flags("check")
def command(**flags: Any) -> None:
    """Validate the options and rules, and show how logs are read.

    Every problem is listed at once, and the exit status is then 2. Nothing is written or sent. For each
    LOG it names the format, shows the first requests as fields and explains lines it cannot read; the
    status is 1 if it can read none. Logs named only in the config are summed up and never fail the check.

    \b
    Examples:
      tailsess check /var/log/nginx/access.log
      tailsess check events.csv --key memberId
      tailsess check --config /etc/tailsess/tailsess.toml
    """
    from tailsess.cli.checking import check

    check(flags)
