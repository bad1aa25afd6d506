from typing import Any

import click

from tailsess.cli.flags import schema_flags

PATH = click.Path(readable=False)


@click.command("edgar")
@click.argument("paths", nargs=-1, metavar="[LOG PERIOD_FILE OUTPUT]", type=PATH)
@click.option("-i", "--input", "log", metavar="LOG", type=PATH, help="Default: input/log.csv.")
@click.option(
    "-p", "--period", metavar="PERIOD_FILE", type=PATH, help="Default: input/inactivity_period.txt."
)
@click.option(
    "-o", "--output", "result", metavar="OUTPUT", type=PATH, help="Default: output/sessionization.txt."
)
@schema_flags("edgar", logs=False)
def command(
    paths: tuple[str, ...], log: str | None, period: str | None, result: str | None, **flags: Any
) -> None:
    """Make sessions from an SEC EDGAR log.

    PERIOD_FILE holds the timeout in seconds, from 1 to 86400. OUTPUT is replaced by one line a session:
    ip,first,last,duration,count.

    \b
    Examples:
      tailsess edgar
      tailsess edgar log.csv inactivity_period.txt sessionization.txt
      tailsess edgar -i log.csv -p inactivity_period.txt -o sessionization.txt
    """
    from tailsess.config.load import load_settings
    from tailsess.replay.edgar import sessionize

    if paths and (len(paths) != 3 or log or period or result):
        raise click.UsageError("Give all three of LOG PERIOD_FILE OUTPUT, or use -i, -p and -o.")
    log, period, result = paths or (
        log or "input/log.csv",
        period or "input/inactivity_period.txt",
        result or "output/sessionization.txt",
    )
    sessionize(log, period, result, load_settings(flags).date_order)
