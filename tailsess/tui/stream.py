"""Records as aligned, coloured lines, for a person at a terminal."""

import os
import shutil
from collections.abc import Iterable
from typing import Any

import msgspec

from tailsess.analytics.labels import client_label, software_label, text_of
from tailsess.tui import columns
from tailsess.tui.spelling import brief, cells, fit, pad, span

# The terminal's own sixteen colours, which its owner has chosen to suit its background.
BOLD, DIM, RED, GREEN, YELLOW, MAGENTA, CYAN = "1", "2", "31", "32", "33", "35", "36"

Record = dict[str, Any]

_decode = msgspec.json.Decoder(Record).decode


def is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb"


class Stream:
    """Turns JSON lines into text, under a heading for each day and each change of the terminal's width."""

    def __init__(self) -> None:
        self._coloured = not os.environ.get("NO_COLOR") and not is_dumb()
        self._day = ""
        self.width = 0
        self.measure()

    def measure(self) -> None:
        if (width := shutil.get_terminal_size().columns) != self.width:
            self.width, self._layout = width, columns.Layout(width)
            self._day, self._headed = "", False

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._coloured and style and text else text

    def note(self, text: str) -> str:
        return self.paint(fit(text, self.width), DIM) + "\n"

    def render(self, lines: Iterable[bytes]) -> str:
        return "".join(self._line(_decode(line)) for line in lines)

    def render_block(self, lines: bytes) -> bytes:
        self.measure()
        return self.render(lines.splitlines()).encode()

    def _line(self, record: Record) -> str:
        kind = record.get("type")
        stamp = text_of(record, "end" if kind == "session" else "start" if kind == "begin" else "time")
        day, clock = columns.local_time(stamp)
        middle = self._session if kind == "session" else self._begin if kind == "begin" else self._request
        widths, robot = self._layout.widths, bool(record.get("bot"))
        software_style = MAGENTA if robot else YELLOW if record.get("suspect") else DIM
        software = software_label(record)
        referrer = columns.short_address(text_of(record, "referrer"))
        row = (
            self.paint(clock.ljust(8), DIM),
            self.paint(pad(client_label(record), widths.client), MAGENTA if robot else CYAN),
            *middle(record),
            self.paint(pad(referrer, widths.referrer), GREEN if referrer else ""),
            self.paint(fit(software, widths.software), software_style),
        )
        return self._heading(day) + self._layout.gap.join(self._layout.kept(row)).rstrip() + "\n"

    def _heading(self, day: str) -> str:
        heading = ""
        if day and day != self._day:
            self._day = day
            heading = self.paint(f"── {day} ".ljust(self.width, "─")[: self.width], DIM) + "\n"
        if not self._headed:
            self._headed = True
            heading += self.paint(self._layout.headings("TIME"), BOLD) + "\n"
        return heading

    def _session(self, record: Record) -> tuple[str, str, str, str]:
        duration, pages = record["duration"], record["pages"]
        return (
            self.paint(span(duration).rjust(6), "" if duration else DIM),
            self.paint(brief(pages).rjust(5), BOLD if pages > 1 else DIM),
            self.paint(brief(record["requests"]).rjust(4), DIM),
            self._route(record),
        )

    def _begin(self, record: Record) -> tuple[str, str, str, str]:
        return self.paint("begins", GREEN), " " * 5, " " * 4, self._route(record)

    def _request(self, record: Record) -> tuple[str, str, str, str]:
        status = fit(text_of(record, "status"), 5)
        return (
            self.paint(pad(text_of(record, "method"), 6), DIM),
            self.paint(" " * (5 - cells(status)) + status, RED if status >= "4" else DIM),
            " " * 4,
            pad(text_of(record, "path"), self._layout.widths.route),
        )

    def _route(self, record: Record) -> str:
        entry, arrow, exit_ = columns.route(record, self._layout.widths.route)
        return entry + self.paint(arrow, DIM) + exit_
