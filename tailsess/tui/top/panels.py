"""What each panel shows: a function of an overview and the room it has."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.widget import Widget

from tailsess.analytics.overview import Overview, Ranked
from tailsess.status import SinkStatus
from tailsess.tui.spelling import cells, fit, pad, size, span
from tailsess.tui.top.charts import bar, hourly, ranking
from tailsess.tui.top.palette import BAD, BOT, GOOD, PEOPLE, QUIET, SUSPECT

Painter = Callable[[Overview, int, int], list[Text]]


def stacked(lines: Sequence[Text]) -> Text:
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


class Panel(Widget):
    def __init__(self, painter: Painter, title: str = "") -> None:
        super().__init__(id=painter.__name__, classes="framed" if title else "")
        self.border_title = title
        self._painter = painter
        self._overview: Overview | None = None
        self._drawn = Text()

    def show(self, overview: Overview) -> None:
        self._overview = overview
        # Repainting is the dear part, above all over a slow link. A hidden panel has no size.
        if not self.size or self._paint() != self._drawn:
            self.refresh()

    def render(self) -> Text:
        self._drawn = self._paint()
        return self._drawn

    def _paint(self) -> Text:
        width, height = self.size
        lines = self._painter(self._overview, width, height) if self._overview else []
        return stacked(lines[:height] or [Text("Counted as sessions close.", QUIET)])


def tiles(overview: Overview, width: int, _height: int) -> list[Text]:
    statistics, total = overview.statistics, overview.statistics.total
    bounce_rate, median = statistics.bounce_rate, statistics.duration.median
    figures = {
        "people online": f"{overview.online.people:,}",
        "bots online": f"{overview.online.bots:,}",
        "visitors": f"{'' if total.exact else '≈'}{total.unique_users:,}",
        "sessions": f"{total.sessions:,}",
        "page views": f"{total.impressions:,}",
        "bounce": "-" if bounce_rate is None else f"{bounce_rate:.0%}",
        "median": "-" if median is None else span(median),
    }
    needs = [max(len(name), len(value)) + 1 for name, value in figures.items()]
    spare = min(max(0, width - sum(needs)) // len(needs), 14)
    values, names = Text(), Text(style=QUIET)
    for (name, value), need in zip(figures.items(), needs, strict=True):
        tone = {"people online": PEOPLE, "bots online": BOT}.get(name, "")
        values.append(value.ljust(need + spare), f"bold {tone}")
        names.append(name.ljust(need + spare))
    return [values, names]


def hours(overview: Overview, width: int, height: int) -> list[Text]:
    return hourly(overview.hours, width, height)


def lengths(overview: Overview, width: int, _height: int) -> list[Text]:
    return ranking([(each.label, each.count) for each in overview.statistics.duration.histogram], width)


def _pairs(ranked: Sequence[Ranked], most: int) -> list[tuple[str, int]]:
    return [(each.name, each.count) for each in ranked[: max(0, most)]]


def entries(overview: Overview, width: int, height: int) -> list[Text]:
    return ranking(_pairs(overview.statistics.entries, height), width)


def exits(overview: Overview, width: int, height: int) -> list[Text]:
    return ranking(_pairs(overview.statistics.exits, height), width)


def referrers(overview: Overview, width: int, height: int) -> list[Text]:
    pairs = _pairs(overview.statistics.referrers, height)
    # `http://` and `www.` stay, because they tell rows apart.
    return ranking(
        [(name.removeprefix("https://").removesuffix("/"), count) for name, count in pairs], width, GOOD
    )


def bots(overview: Overview, width: int, height: int) -> list[Text]:
    total = overview.statistics.total
    if not (everyone := total.sessions + total.bot_sessions):
        return []
    kinds = (
        ("people", total.sessions - total.suspect_sessions, PEOPLE),
        ("bot-like", total.suspect_sessions, SUSPECT),
        ("bots", total.bot_sessions, BOT),
    )
    digits = len(f"{everyone:,}")
    shares = [
        Text.assemble(
            f"{name:9}",
            (bar(count, everyone, width - digits - 15), tone),
            (f" {count / everyone:4.0%}", QUIET),
            f" {count:>{digits},}",
        )
        for name, count, tone in kinds
    ]
    return [*shares, Text(), *ranking(_pairs(overview.statistics.bots, height - 4), width, BOT)]


def _fact(name: str, value: str, tone: str, width: int) -> Text:
    value = fit(value, max(width // 2, width - cells(name) - 1))
    return Text.assemble(pad(name, width - cells(value) - 1), " ", (value, tone))


def _sink_state(sink: SinkStatus) -> tuple[str, str]:
    notes = [
        sink.problem,
        f"{size(sink.backlog)} waiting" if sink.backlog else "",
        f"{sink.set_aside:,} set aside" if sink.set_aside else "",
    ]
    return ", ".join(filter(None, notes)) or "up to date", BAD if sink.problem else GOOD


def health(overview: Overview, width: int, height: int) -> list[Text]:
    if (status := overview.health) is None:
        return []
    folders = {name.rpartition("/")[0] for name in status.bytes_behind}
    folder = f"{folders.pop()}/" if len(folders) == 1 else ""
    sources = [
        (
            name.removeprefix(folder),
            f"{size(behind)} behind" if behind else "up to date",
            SUSPECT if behind else GOOD,
        )
        for name, behind in sorted(status.bytes_behind.items(), key=lambda source: -source[1])
    ]
    others = [
        *((f"to {'stdout' if sink.name == '-' else sink.name}", *_sink_state(sink)) for sink in status.sinks),
        ("lines read", f"{status.lines:,}", ""),
        ("requests", f"{status.requests:,}", ""),
        *((f"skipped: {reason}", f"{count:,}", SUSPECT) for reason, count in status.skipped.items()),
        ("late lines", f"{status.late:,}", ""),
    ]
    if status.close_lag is not None:
        others.append(("close lag, p99", f"{status.close_lag / 1000:,.0f} ms", ""))
    # A glob can match hundreds of files. Those furthest behind are the ones to see.
    if len(sources) > (room := max(2, height - len(others))):
        sources[room - 1 :] = [(f"and {len(sources) - room + 1:,} more sources", "", "")]
    return [_fact(*fact, width) for fact in (*sources, *others)]
