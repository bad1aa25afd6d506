"""The endpoints that answer with figures."""

import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web
from msgspec import msgpack

from tailsess.analytics import summary
from tailsess.analytics.figures import Figures
from tailsess.analytics.overview import Period, Query, Series
from tailsess.analytics.packed import MOST_EXPORTED, Export
from tailsess.analytics.periods import HOUR, MOST_PERIODS, UNITS, floor, whole_periods
from tailsess.analytics.tally import Tally
from tailsess.config.settings import Settings
from tailsess.service import Handle
from tailsess.web.pace import Pace
from tailsess.web.parameters import (
    Between,
    SeriesQuery,
    StatisticsQuery,
    blame,
    parameters,
    quantile_list,
    single,
    time_parameter,
)
from tailsess.web.replies import Refusal, json_reply, reply

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
Routes = dict[str, dict[str, Handler]]
"""By path, then by method."""

LONGEST_USER_ID = 1024
_PERIODS_A_STEP = 500


class Api:
    def __init__(self, settings: Settings, figures: Figures, handle: Handle) -> None:
        self._settings = settings
        self._figures = figures
        self._ledger = figures.ledger
        self._handle = handle
        self._pace = Pace()
        self._identity = secrets.token_hex(8)

    def routes(self) -> Routes:
        return {
            "/analytics": {"GET": self.hour, "POST": self.post},
            "/analytics/range": {"GET": self.series},
            "/stats": {"GET": self.statistics},
            "/online": {"GET": self.online},
            "/overview": {"GET": self.overview},
            "/sketches": {"GET": self.sketches},
            "/counters": {"GET": self.counters},
            "/metrics": {"GET": self.metrics},
        }

    async def hour(self, request: web.BaseRequest) -> web.Response:
        start = floor(time_parameter("timestamp", single(request, "timestamp")), HOUR)
        counts = self._ledger.hour_counts(start)
        return json_reply(
            {"uniqueUsers": counts.unique_users, "clicks": counts.clicks, "impressions": counts.impressions}
        )

    async def post(self, request: web.BaseRequest) -> web.Response:
        time = time_parameter("timestamp", single(request, "timestamp"))
        name = "user" if "user" in request.query and "userId" not in request.query else "userId"
        user = single(request, name).encode(errors="surrogatepass")
        if not 0 < len(user) <= LONGEST_USER_ID:
            raise Refusal(400, f"Bad parameter {name}: expected from 1 to {LONGEST_USER_ID:,} bytes.")
        if (event := single(request, "event")) not in ("click", "impression"):
            raise Refusal(400, "Bad parameter event: expected click or impression.")
        self._figures.hourly.post(time, self._digest(b"user " + user), event == "click")
        await self._handle.commit()
        return reply(b"", "text/plain")

    async def series(self, request: web.BaseRequest) -> web.Response:
        query = parameters(request, SeriesQuery)
        unit = UNITS[query.by]
        start, end = self._range(query, unit, MOST_PERIODS)
        periods: list[Period] = []
        for first in range(start, end, _PERIODS_A_STEP * unit):
            last = min(end, first + _PERIODS_A_STEP * unit)
            periods += await self._pace.step(partial(self._figures.periods, unit, first, last))
        total = summary.period((await self._total(start, end)).counts(), start, end)
        return await self._pace.step(lambda: json_reply(Series(total, periods)))

    async def statistics(self, request: web.BaseRequest) -> web.Response:
        query = parameters(request, StatisticsQuery)
        quantiles = summary.QUANTILES if query.quantiles is None else quantile_list(query.quantiles)
        start, end = self._range(query, HOUR)
        total = await self._total(start, end)
        return json_reply(
            await self._pace.step(lambda: summary.statistics(total, start, end, quantiles, query.top))
        )

    async def online(self, request: web.BaseRequest) -> web.Response:
        query, handle = parameters(request, Query), self._handle
        return json_reply(
            await self._pace.step(lambda: self._figures.online(handle.pipeline.engine, query, handle.now()))
        )

    async def overview(self, request: web.BaseRequest) -> web.Response:
        query, handle, figures = parameters(request, Query), self._handle, self._figures
        start, end = await self._pace.step(lambda: figures.window(query, self._present()))
        total = await self._total(start, end)
        statistics = await self._pace.step(lambda: summary.statistics(total, start, end))
        return await self._pace.step(
            lambda: json_reply(
                figures.overview(handle.pipeline, query, handle.now(), handle.status(), statistics)
            )
        )

    async def sketches(self, request: web.BaseRequest) -> web.Response:
        query = parameters(request, SeriesQuery)
        unit = UNITS[query.by]
        start, end = self._range(query, unit, MOST_EXPORTED)

        def packed(at: int) -> bytes:
            return msgpack.encode(self._ledger.tally(unit, at).pack())

        starts = await self._pace.step(lambda: self._ledger.counts(unit, start, end))
        tallies = {at: await self._pace.step(partial(packed, at)) for at in starts}
        hashing = self._digest(f"hashing {self._settings.anonymize} {self._settings.key}".encode()).hex()
        return reply(
            msgpack.encode(Export(self._identity, hashing, self._present(), tallies)),
            "application/vnd.msgpack",
        )

    async def counters(self, request: web.BaseRequest) -> web.Response:
        return json_reply(self._handle.pipeline.counters())

    async def metrics(self, request: web.BaseRequest) -> web.Response:
        from tailsess.web import metrics

        handle = self._handle
        body = await self._pace.step(lambda: metrics.render(handle.status(), handle.pipeline.counters()))
        return reply(body, metrics.CONTENT_TYPE)

    def _digest(self, data: bytes) -> bytes:
        """Keyed by the secret under --anonymize."""
        return self._handle.pipeline.engine.recorder.labeller.digest(data)

    def _present(self) -> int:
        return self._figures.present(self._handle.pipeline, self._handle.now())

    def _range(self, query: Between, unit: int, most: int | None = None) -> tuple[int, int]:
        start = None if query.start is None else time_parameter("from", query.start)
        end = None if query.end is None else time_parameter("to", query.end)
        with blame("from"):
            return whole_periods(unit, start, end, self._present(), most)

    async def _total(self, start: int, end: int) -> Tally:
        total, parts = Tally(), self._ledger.parts(start, end)

        def merge_next() -> bool:
            if part := next(parts, None):
                total.merge(part)
            return part is not None

        while await self._pace.step(merge_next):
            pass
        return total
