"""`tailsess report`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command()
@click.option(
    "-o",
    "--output",
    "destination",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="report.html",
    help="Where the page goes; - is standard output. Default: report.html.",
)
@schema_flags("report")
def command(destination: str, **flags: Any) -> None:
    """Write the web page for finished logs, as one file.

    Logs are read as by replay. A report gets passed around, so here --anonymize is mask unless it is set
    to hash, or --anonymize off is on the command line.

    \b
    Examples:
      tailsess report /var/log/nginx/access.log* -o report.html
      tailsess report access.log.gz --anonymize off -o private.html
    """
    import dataclasses

    from tailsess.cli.reporting import write_report
    from tailsess.config.load import load_settings

    settings = load_settings(flags)
    if settings.anonymize == "off" and not flags["anonymize"]:
        settings = dataclasses.replace(settings, anonymize="mask")
    write_report(settings, destination)
