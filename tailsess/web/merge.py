"""The hourly figures of several daemons as one answer."""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

import aiohttp
import msgspec

from tailsess.analytics import summary
from tailsess.analytics.overview import Period, Series, Statistics
from tailsess.analytics.packed import MOST_EXPORTED, Counts, Export, PackedTally
from tailsess.analytics.periods import MOST_PERIODS, UNITS, parse_time, to_datetime, whole_periods
from tailsess.analytics.tally import Tally, unpack_tally
from tailsess.errors import TailsessError, UsageError
from tailsess.web.client import daemon_url, fetch

T = TypeVar("T")


class Merged(Series, frozen=True):
    statistics: Statistics


async def merge(
    urls: Sequence[str], token: str | None, by: str, since: str | None, until: str | None
) -> Merged:
    urls = [str(daemon_url(url)) for url in urls]
    unit, first, last = UNITS[by], _time("--since", since), _time("--until", until)
    async with aiohttp.ClientSession() as session:

        async def exports(start: int, end: int) -> list[Export]:
            params = {"by": by, "from": to_datetime(start).isoformat(), "to": to_datetime(end).isoformat()}
            bodies = await asyncio.gather(*(fetch(session, url, "sketches", params, token) for url in urls))
            found = [_decode(url, body, Export) for url, body in zip(urls, bodies, strict=True)]
            _check_daemons(urls, found)
            return found

        now = max(export.time for export in await exports(0, unit))
        try:
            start, end = whole_periods(unit, first, last, now, MOST_PERIODS)
        except ValueError as error:
            raise UsageError(f"--since: {error}.") from None

        total = Tally()
        counts: dict[int, Counts] = {}
        for page in range(start, end, MOST_EXPORTED * unit):
            for at, tally in _join(urls, await exports(page, min(end, page + MOST_EXPORTED * unit))).items():
                counts[at] = tally.counts()
                total.merge(tally)
    statistics = summary.statistics(total, start, end)
    return Merged(statistics.total, summary.periods(counts, unit, start, end), statistics)


def _time(flag: str, text: str | None) -> int | None:
    try:
        return None if text is None else parse_time(text.strip())
    except ValueError as error:
        raise UsageError(f"{flag} is {text!r}: {error}.") from None


def _decode(url: str, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except msgspec.MsgspecError as error:
        raise _unreadable(url, error) from None


def _unreadable(url: str, error: Exception) -> TailsessError:
    return TailsessError(
        f"Cannot read the figures of {url} ({error}). Is it a tailsess daemon of this release?"
    )


def _check_daemons(urls: Sequence[str], exports: list[Export]) -> None:
    seen: dict[str, str] = {}
    for url, export in zip(urls, exports, strict=True):
        if export.daemon in seen:
            raise UsageError(f"{seen[export.daemon]} and {url} are the same daemon, which would count twice.")
        seen[export.daemon] = url
        if export.hashing != exports[0].hashing:
            raise TailsessError(
                f"{urls[0]} and {url} identify users differently, so one who visits both would count twice: "
                "give them the same --key, --anonymize and TAILSESS_ANONYMIZE_SECRET."
            )


def _join(urls: Sequence[str], exports: list[Export]) -> dict[int, Tally]:
    joined: dict[int, Tally] = {}
    for url, export in zip(urls, exports, strict=True):
        for at, data in export.tallies.items():
            try:
                joined.setdefault(at, Tally()).merge(unpack_tally(_decode(url, data, PackedTally)))
            except ValueError as error:
                raise _unreadable(url, error) from None
    return joined


def as_table(series: Series, by: str) -> str:
    def row(name: str, period: Period) -> list[str]:
        users = f"{'' if period.exact else '~'}{period.unique_users:,}"
        rest = (
            period.impressions,
            period.clicks,
            period.sessions,
            period.bounces,
            period.bot_sessions,
            period.requests,
        )
        return [name, users, *(f"{count:,}" for count in rest)]

    spelling = "%Y-%m-%d %H:00" if by == "hour" else "%Y-%m-%d"
    rows = [
        [f"{by.title()} (UTC)", "Users", "Impressions", "Clicks", "Sessions", "Bounces", "Bots", "Requests"],
        *(row(period.start.strftime(spelling), period) for period in series.periods),
        row("Total", series.total),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
