"""A list of sessions with a cursor. Only the rows in sight are drawn."""

import math
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.widget import Widget

from tailsess.analytics.labels import text_of
from tailsess.analytics.overview import Visit
from tailsess.tui import columns
from tailsess.tui.spelling import brief, pad, span
from tailsess.tui.top.charts import bar
from tailsess.tui.top.detail import Detail
from tailsess.tui.top.palette import GOOD, PEOPLE, QUIET, tone_of
from tailsess.tui.top.panels import stacked

FAR = 1000


class SessionTable(Widget, can_focus=True):
    """While there is a cursor the rows keep their places, so that the one chosen is the one that opens."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", f"move(-{FAR})"),
        Binding("end", f"move({FAR})"),
        Binding("enter", "open"),
    ]

    def __init__(self, name: str, first_heading: str) -> None:
        super().__init__(id=name, classes="framed")
        self.cursor: int | None = None
        self._first_heading = first_heading
        self._latest: Sequence[Visit] = ()
        self._visits: Sequence[Visit] = ()
        self._title = self._when_empty = ""
        self._top = 0

    def show(self, visits: Sequence[Visit], title: str, when_empty: str) -> None:
        if title != self._title:
            self._title, self.border_title = title, Text(title)
        self._latest, self._when_empty = visits, when_empty
        if self.cursor is not None:
            fresh = {visit.record["id"]: visit for visit in visits}
            visits = [fresh.get(visit.record["id"], visit) for visit in self._visits]
        if visits != self._visits or not visits:
            self._visits = visits
            self.refresh()

    def release(self) -> None:
        self.cursor, self._top, self._visits, self.border_subtitle = None, 0, self._latest, ""
        self.refresh()

    def _choose(self, place: int) -> None:
        if self._visits:
            self.cursor = min(max(place, 0), len(self._visits) - 1)
            self._top = min(max(self._top, self.cursor - max(0, self.size.height - 2)), self.cursor)
            self.border_subtitle = "rows held, esc lets go"
            self.refresh()

    def action_move(self, rows: int) -> None:
        self._choose((-1 if self.cursor is None else self.cursor) + rows)

    def action_open(self) -> None:
        if self._visits:
            self.app.push_screen(Detail(self._visits[self.cursor or 0]))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y > 0 and (place := self._top + offset.y - 1) < len(self._visits):
            self._choose(place)
            self.action_open()

    def render(self) -> Text:
        if not self._visits:
            return Text(self._when_empty, QUIET)
        width, height = self.size
        layout = columns.Layout(width, time=15 if self._is_roomy() else 8, requests=False)
        lines = [Text(layout.headings(self._first_heading), QUIET)]
        for place, visit in enumerate(self._visits[self._top : self._top + height - 1], self._top):
            line = Text(layout.gap).join(layout.kept(self._cells(visit, layout.widths)))
            lines.append(Text(line.plain, "reverse") if place == self.cursor else line)
        return stacked(lines)

    def _is_roomy(self) -> bool:
        """Whether countdowns get a bar."""
        return self.size.width >= 100 and self._visits[0].closes_in is not None

    def _cells(self, visit: Visit, widths: columns.Widths) -> list[Text]:
        record, tone = visit.record, tone_of(visit.record)
        if visit.closes_in is None or visit.timeout is None:
            when = Text(pad(columns.local_time(text_of(record, "end"))[1], widths.time), QUIET)
        else:
            gauge = bar(visit.closes_in, visit.timeout, 8) if self._is_roomy() else " "
            when = Text.assemble(f"{span(math.ceil(visit.closes_in)):>6} ", (gauge, f"{tone} {QUIET}"))
        entry, arrow, exit_ = columns.route(record, widths.route)
        return [
            when,
            Text(pad(visit.client, widths.client), tone),
            Text(span(record["duration"]).rjust(6), "" if record["duration"] else QUIET),
            Text(brief(record["pages"]).rjust(5), "bold" if record["pages"] > 1 else QUIET),
            Text(),
            Text.assemble(entry, (arrow, QUIET), exit_),
            Text(pad(columns.short_address(text_of(record, "referrer")), widths.referrer), GOOD),
            Text(pad(visit.software, widths.software), QUIET if tone == PEOPLE else tone),
        ]
