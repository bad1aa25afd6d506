"""`tailsess stats`."""

from collections.abc import Callable
from typing import TypeVar

import click

T = TypeVar("T")


@click.command("stats")
@click.argument("files", nargs=-1, metavar="[SESSIONS]...", type=click.Path(readable=False))
@click.option("--where", multiple=True, metavar="EXPR", help="Count only the records that match. Repeatable.")
@click.option(
    "--since", metavar="TIME", help="Only what starts at or after this UTC time, or age such as 7d."
)
@click.option("--until", metavar="TIME", help="Only what starts before this.")
@click.option("--quantiles", default="0.9,0.95", metavar="Q,...", help="Of the duration. Default: 0.9,0.95.")
@click.option(
    "--top", default=10, type=click.IntRange(0), metavar="N", help="Rows in each list. Default: 10."
)
@click.option("--page-views", is_flag=True, help="Count page views without reloads, from request records.")
@click.option(
    "--window", metavar="D", help="With --page-views: a repeat this soon is a reload. Default: 10m."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    files: tuple[str, ...],
    where: tuple[str, ...],
    since: str | None,
    until: str | None,
    quantiles: str,
    top: int,
    page_views: bool,
    window: str | None,
    as_json: bool,
) -> None:
    """Statistics over written sessions.

    Reads JSON lines or CSV, plain or compressed, from files or from standard input.

    \b
    Examples:
      tailsess stats sessions.jsonl sessions-*.jsonl.gz
      tailsess replay access.log | tailsess stats --where 'bot is null'
      tailsess stats --since 7d --quantiles 0.5,0.99 --json sessions.csv
      tailsess replay --emit requests access.log | tailsess stats --page-views
    """
    import sys
    from datetime import timedelta

    import msgspec

    from tailsess.config.option import duration
    from tailsess.stats import table
    from tailsess.stats.options import quantile_list, time_or_age
    from tailsess.stats.page_views import PageViewFigures, RequestRow, page_view_figures
    from tailsess.stats.reading import Reader, Selection
    from tailsess.stats.sessions import SessionFigures, SessionRow, session_figures

    if not files and sys.stdin.isatty():
        raise click.UsageError(
            "Name a file of sessions, or pipe them in: tailsess replay LOG | tailsess stats"
        )
    if window and not page_views:
        raise click.UsageError("--window applies only with --page-views.")
    selection = Selection(
        where,
        _parsed("--since", since, time_or_age) if since else None,
        _parsed("--until", until, time_or_age) if until else None,
    )
    figures: SessionFigures | PageViewFigures
    if page_views:
        within = timedelta(microseconds=_parsed("--window", window or "10m", duration))
        requests = Reader(RequestRow, selection)
        figures = page_view_figures(requests.read(files or ["-"]), within, top)
        figures.left_out = {**requests.left_out, **figures.left_out}
        lines = table.page_view_table(figures, top)
    else:
        wanted = _parsed("--quantiles", quantiles, quantile_list)
        sessions = Reader(SessionRow, selection)
        figures = session_figures(sessions.read(files or ["-"]), wanted, top)
        figures.left_out = dict(sessions.left_out)
        lines = table.session_table(figures, top)
    click.echo(msgspec.json.encode(figures) if as_json else "\n".join(lines).encode())


def _parsed(flag: str, text: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(text)
    except ValueError as error:
        raise click.UsageError(f"{flag} is {text!r}: {error}.") from None
