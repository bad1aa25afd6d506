"""One session: the pages it went through, and its whole record."""

import math
from collections.abc import Iterable
from typing import ClassVar

import msgspec
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from tailsess.analytics.labels import text_of
from tailsess.analytics.overview import Record, Visit
from tailsess.tui.spelling import counted, fit, span
from tailsess.tui.top.palette import QUIET, tone_of

LONGEST_VALUE = 2000


def _grid(rows: Iterable[tuple[Text, Text]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(max_width=24)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _trail(record: Record) -> Table:
    def page(path: object) -> tuple[Text, Text]:
        return Text("●", tone_of(record)), Text(fit(str(path), LONGEST_VALUE))

    def aside(mark: str, words: str) -> tuple[Text, Text]:
        return Text(mark, QUIET), Text(fit(words, LONGEST_VALUE), QUIET)

    path, entry, referrer = record.get("click_path"), record.get("entry"), text_of(record, "referrer")
    steps = [page(each) for each in (path if isinstance(path, list) and path else [entry] if entry else [])]
    missing = record["pages"] - len(steps)
    if missing > 1:
        hint = "" if path else " (--enrich path records them)"
        steps.append(aside("┊", counted(missing - 1, "more page") + hint))
    if missing > 0:
        steps.append(page(text_of(record, "exit")))
    origin = aside("○", f"from {referrer}" if referrer else "no referrer")
    return _grid([origin, *(steps or [aside("○", "no page was viewed")])])


def _fields(record: Record) -> Table:
    def spelt(value: object) -> str:
        return fit(value if isinstance(value, str) else msgspec.json.encode(value).decode(), LONGEST_VALUE)

    return _grid(
        (Text(fit(name, 24), QUIET), Text(spelt(value)))
        for name, value in record.items()
        if value is not None and name not in ("type", "click_path")
    )


class Detail(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q", "dismiss")]

    def __init__(self, visit: Visit) -> None:
        super().__init__()
        self.visit = visit

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="detail", classes="framed") as frame:
            frame.border_title = Text(fit(self.visit.client, 50))
            frame.border_subtitle = "esc closes"
            yield from (Static(id=name) for name in ("summary", "trail", "fields"))

    def on_mount(self) -> None:
        self.query_one("#detail").focus()
        self.show([self.visit])

    def show(self, visits: Iterable[Visit]) -> None:
        """Follow the session for as long as it is listed."""
        for visit in visits:
            if visit.record["id"] == self.visit.record["id"]:
                self._draw(visit)

    def _draw(self, visit: Visit) -> None:
        record = visit.record
        summary = (
            fit(visit.software, 30),
            f"{counted(record['pages'], 'page')} in {span(record['duration'])}",
            "closed" if visit.closes_in is None else f"closes in {span(math.ceil(visit.closes_in))}",
        )
        self.query_one("#summary", Static).update(Text(" · ".join(filter(None, summary)), "bold"))
        self.query_one("#trail", Static).update(_trail(record))
        self.query_one("#fields", Static).update(_fields(record))
