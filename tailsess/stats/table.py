"""The figures, laid out for a person."""

import shutil
from collections.abc import Iterator, Mapping, Sequence

from tailsess.analytics.overview import Bar, Ranked
from tailsess.stats.page_views import PageViewFigures
from tailsess.stats.sessions import SessionFigures
from tailsess.tui.spelling import counted, fit, span

_LONGEST_BAR = 40


def session_table(figures: SessionFigures, top: int) -> Iterator[str]:
    duration = figures.duration
    yield f"{'Sessions':<22}{figures.sessions:>14,}"
    if figures.sessions:
        yield f"{'  of bots':<22}{figures.bot_sessions:>14,}"
        yield f"{'Pages per session':<22}{figures.pages_per_session:>14,.2f}"
        if figures.bounce_rate is not None:
            yield f"{'Bounce rate':<22}{figures.bounce_rate:>14.1%}"
        yield f"\n{'Duration':<22}{'seconds':>14}"
        yield _seconds("mean", duration.mean)
        yield _seconds("standard deviation", duration.stddev)
        yield f"  {'variance':<20}{_plain(duration.variance):>14}"
        yield _seconds("median", duration.median)
        for name, value in duration.quantiles.items():
            yield _seconds(f"quantile {name}", value)
        yield ""
        yield from _histogram(duration.histogram, figures.sessions)
        yield from _ranking("Entry pages", figures.entries)
        yield from _ranking("Exit pages", figures.exits)
        yield from _ranking("Referrers", figures.referrers)
        if figures.undercount:
            yield f"\nWith so many different values, these counts can be short by {figures.undercount:,}."
        threshold = span(figures.engaged_above or 0)
        yield f"\nEngaged: {counted(len(figures.engaged), 'visitor')} with a session over {threshold}"
        yield from (f"  {fit(visitor, 60)}" for visitor in figures.engaged[:top])
        if len(figures.engaged) > top:
            yield f"  and {len(figures.engaged) - top:,} more, which --json lists"
    yield from _left_out(figures.left_out)


def page_view_table(figures: PageViewFigures, top: int) -> Iterator[str]:
    yield f"{'Page views':<22}{figures.page_views:>14,}"
    yield f"{'Reloads, not counted':<22}{figures.reloads:>14,}"
    yield from _ranking("By URL", figures.urls)
    pairs = [Ranked(f"{views.visitor}  {views.url}", views.count) for views in figures.views[:top]]
    yield from _ranking("By visitor and URL", pairs)
    yield from _left_out(figures.left_out)


def _plain(value: float | None) -> str:
    return f"{value:,.3f}".rstrip("0").removesuffix(".")


def _seconds(label: str, value: float | None) -> str:
    return f"  {label:<20}{_plain(value):>14}" + (f"  {span(value)}" if value and value >= 60 else "")


def _histogram(bars: Sequence[Bar], total: int) -> Iterator[str]:
    tallest = max(bar.count for bar in bars)
    for bar in bars:
        drawn = "█" * round(bar.count / tallest * _LONGEST_BAR) or ("▏" if bar.count else "")
        yield f"  {bar.label:<9}{bar.count:>12,}{bar.count / total:>8.1%}  {drawn}".rstrip()


def _ranking(title: str, ranked: Sequence[Ranked]) -> Iterator[str]:
    if ranked:
        yield f"\n{title}"
        digits = len(f"{ranked[0].count:,}")
        room = shutil.get_terminal_size((120, 24)).columns - digits - 4
        yield from (f"  {one.count:>{digits},}  {fit(one.name, room)}" for one in ranked)


def _left_out(counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        reasons = (f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.items())
        yield f"\nLeft out: {', '.join(reasons)}"
