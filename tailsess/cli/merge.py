"""`tailsess merge`."""

from typing import Any

import click

from tailsess.cli.flags import schema_flags


@click.command(short_help="Join the hourly figures of several daemons.")
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@click.option(
    "--since", metavar="TIME", help="A UTC date or time. Default: 24 hours, or 30 days, before the end."
)
@click.option(
    "--until", metavar="TIME", help="The end, which is left out. Default: the end of the present period."
)
@click.option(
    "--by", type=click.Choice(["hour", "day"], case_sensitive=False), default="hour", help="Default: hour."
)
@click.option(
    "--json", "as_json", is_flag=True, help="Write JSON, with session statistics, in place of a table."
)
@schema_flags("merge", logs=False)
def command(
    urls: tuple[str, ...], since: str | None, until: str | None, by: str, as_json: bool, **flags: Any
) -> None:
    """Join the hourly figures of several daemons. A user whom more than one has seen counts once.

    Each URL is a daemon's --listen address. Their token goes in TAILSESS_TOKEN. Under --anonymize they must
    share one TAILSESS_ANONYMIZE_SECRET.

    \b
    Examples:
      tailsess merge web1:9001 web2:9001
      tailsess merge web1:9001 web2:9001 --by day --since 2026-05-01 --until 2026-06-01 --json
    """
    import asyncio

    from msgspec import json

    from tailsess.config.load import load_settings
    from tailsess.web.merge import as_table, merge

    merged = asyncio.run(merge(urls, load_settings(flags).token, by, since, until))
    click.echo(json.encode(merged) if as_json else as_table(merged, by))
