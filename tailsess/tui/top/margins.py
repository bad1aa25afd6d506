"""The dashboard's first and last lines."""

from collections.abc import Sequence

from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from tailsess.analytics.overview import Overview
from tailsess.status import Status
from tailsess.tui.columns import local_time
from tailsess.tui.headline import LineRate, progress, troubles
from tailsess.tui.spelling import cells, fit
from tailsess.tui.top.palette import BAD, GOOD, QUIET, SUSPECT

WINDOW_NAMES = {0: "all time", 1: "today"}
KEYS = {"/": "filter", "s": "sort", "b": "bots", "d": "days", "p": "pause", "q": "quit"}


class Banner(Widget):
    """Whether the view is live, how reading goes, and what period the figures cover."""

    paused = reactive(False)

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source
        self._rate = LineRate()
        self._outage = ""
        self._problems: list[str] = []
        self._progress: list[str] = []
        self._period = ""

    def show(self, overview: Overview, window: int) -> None:
        status = overview.health or Status()
        self._outage, self._problems = "", troubles(status)
        self._progress = progress(status, self._rate.update(status.now, status.lines))
        days = WINDOW_NAMES.get(window, f"{window} days")
        self._period = f"{days} to {local_time(overview.time.isoformat())[1]}"
        self.refresh()

    def show_outage(self, reason: str) -> None:
        self._outage, self._rate = reason, LineRate()
        self.refresh()

    def render(self) -> Text:
        state, tone = ("reconnecting", BAD) if self._outage else ("live", GOOD)
        if self.paused:
            state, tone = "paused", SUSPECT
        line = Text.assemble(("tailsess ", "bold"), (f"● {state}", tone))
        if problem := self._outage or " · ".join(self._problems):
            return line.append("  " + fit(problem, self.size.width - line.cell_len - 2), BAD)
        room = self.size.width - len(self._period) - 1
        for part in (*self._progress, fit(self._source, 60)):
            if line.cell_len + 3 + cells(part) <= room:
                line.append(f" · {part}", QUIET)
        return line.append(self._period.rjust(self.size.width - line.cell_len), QUIET)


def key_hints(pages: Sequence[str], current: int, width: int) -> Text:
    """Without pages to choose from, there is room for the keys that most people would guess."""
    line, gap = Text(no_wrap=True), "   " if width >= 100 else " "
    for place, name in enumerate(pages):
        line.append(f"{place + 1} {name}", "bold reverse" if place == current else "").append(gap)
    guessable = {} if pages else {"↑↓": "choose", "enter": "open", "tab": "other list"}
    for key, action in (guessable | KEYS).items():
        line.append(key, "bold").append(f" {action}{gap}", QUIET)
    return line
