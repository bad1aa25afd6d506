"""Page views without reloads, as DataFu's SessionCount counts them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import msgspec

from tailsess.analytics.overview import Ranked
from tailsess.config.reading import ASSETS
from tailsess.formats.targets import is_page
from tailsess.stats.reading import Row


class RequestRow(Row, kw_only=True, gc=False):
    TYPE = "request"
    TIME_FIELD = NEEDED_FIELD = "time"
    IF_NONE = "Write them with --emit requests."

    time: datetime
    visitor: str | None
    path: str | None = None
    query: str | None = None
    status: int | None = None


class Views(msgspec.Struct, gc=False):
    visitor: str
    url: str
    count: int


class PageViewFigures(msgspec.Struct, kw_only=True):
    """What `--page-views --json` prints."""

    page_views: int
    reloads: int
    urls: list[Ranked]
    views: list[Views]
    left_out: Mapping[str, int] = {}


def page_view_figures(blocks: Iterable[list[RequestRow]], window: timedelta, top: int) -> PageViewFigures:
    """A view counts if it is more than `window` after the visitor's last of that URL, counted or not."""
    times: defaultdict[tuple[str, str], list[datetime]] = defaultdict(list)
    others = 0
    for rows in blocks:
        for row in rows:
            if row.visitor and row.path and is_page(row.path.encode(), row.status or 0, ASSETS):
                url = f"{row.path}?{row.query}" if row.query else row.path
                times[row.visitor, url].append(row.time if row.time.tzinfo else row.time.replace(tzinfo=UTC))
            else:
                others += 1

    views = [
        Views(visitor, url, 1 + sum(later - earlier > window for earlier, later in pairwise(sorted(seen))))
        for (visitor, url), seen in sorted(times.items())
    ]
    views.sort(key=lambda one: -one.count)
    by_url: Counter[str] = Counter()
    for one in views:
        by_url[one.url] += one.count
    return PageViewFigures(
        page_views=by_url.total(),
        reloads=sum(map(len, times.values())) - by_url.total(),
        urls=[Ranked(*item) for item in by_url.most_common(top)],
        views=views,
        left_out={"not_a_page_view": others} if others else {},
    )
