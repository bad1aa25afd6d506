"""The dashboard's layout, its keys, and the loop that keeps it fresh."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, ClassVar, TypeVar, get_args

from msgspec.structs import replace
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Input, Static

from tailsess.analytics.overview import Overview, Query, Sort, Who
from tailsess.errors import TailsessError
from tailsess.tui.top import panels
from tailsess.tui.top.detail import Detail
from tailsess.tui.top.margins import Banner, key_hints
from tailsess.tui.top.panels import Panel
from tailsess.tui.top.table import SessionTable

Fetch = Callable[[Query], Awaitable[Overview]]
"""Raises TailsessError while the daemon cannot be reached."""

REFRESH_SECONDS = 1.0
PAGES = ("sessions", "charts", "lists")
WINDOWS = (7, 30, 0, 1)
ORDERS = {
    "newest": "latest request",
    "closing": "closing soonest",
    "longest": "longest",
    "pages": "most pages",
}
ALL_AT_ONCE = (160, 42)
"""The columns and rows from which the three pages share the screen."""

T = TypeVar("T")


def _after(current: T, choices: Iterable[T]) -> T:
    ring = list(choices)
    return ring[(ring.index(current) + 1) % len(ring)]


class Board(Screen[None]):
    AUTO_FOCUS = "#online"
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority the box has the focus before the next key, however fast that comes.
        Binding("slash", "search", priority=True),
        Binding("escape", "back"),
        Binding("space,p", "pause"),
        Binding("s", "sort"),
        Binding("b", "who"),
        Binding("d", "window"),
        Binding("right", "turn(1)"),
        Binding("left", "turn(-1)"),
        *(Binding(str(place + 1), f"page({place})") for place in range(len(PAGES))),
        Binding("q", "app.quit"),
    ]

    def __init__(self, fetch: Fetch, source: str) -> None:
        super().__init__()
        self._fetch = fetch
        self._wanted = Query()
        self._asked = asyncio.Event()
        self._page = 0
        self._banner = Banner(source)
        self._online = SessionTable("online", "CLOSES")
        self._recent = SessionTable("recent", "ENDED")
        self._search = Input(placeholder="address, path, referrer or bot", max_length=200, compact=True)

    def compose(self) -> ComposeResult:
        yield self._banner
        yield Panel(panels.tiles)
        with Container(id="charts"):
            yield Panel(panels.hours, "Visitors by hour")
            yield Panel(panels.lengths, "Session length")
            yield Panel(panels.bots, "People and bots")
        yield Container(self._online, self._recent, id="sessions")
        with Container(id="lists"):
            yield Panel(panels.entries, "Entry pages")
            yield Panel(panels.exits, "Exit pages")
            yield Panel(panels.referrers, "Referrers")
            yield Panel(panels.health, "Health")
        yield Container(Static("Filter: "), self._search, id="search")
        yield Static(id="keys")

    def on_mount(self) -> None:
        self.run_worker(self._keep_fresh())

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= ALL_AT_ONCE[0] and event.size.height >= ALL_AT_ONCE[1], "large")
        self._arrange()

    def _arrange(self) -> None:
        large = self.has_class("large")
        for place, name in enumerate(PAGES):
            self.query_one(f"#{name}").display = large or place == self._page
        self.query_one("#keys", Static).update(key_hints(() if large else PAGES, self._page, self.size.width))

    async def _keep_fresh(self) -> None:
        while True:
            self._asked.clear()
            query = self._wanted
            try:
                self._show(await self._fetch(query), query)
            except TailsessError as error:
                self._banner.show_outage(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), REFRESH_SECONDS)
            if self._banner.paused:
                await self._asked.wait()

    def _show(self, overview: Overview, query: Query) -> None:
        self._banner.show(overview, query.window)
        for panel in self.query(Panel):
            panel.show(overview)
        online = overview.online
        kept = [*([query.who] if query.who != "all" else []), *([repr(query.search)] if query.search else [])]
        count = f"{online.matching:,}{'' if online.complete else ' so far'}"
        title = " · ".join(["Online now", count, *kept, ORDERS[query.sort]])
        self._online.show(online.sessions, title, "No open session matches." if kept else "Nobody is online.")
        empty = "No recent session matches." if kept else "No session has closed yet."
        self._recent.show(overview.recent, " · ".join(["Just closed", *kept]), empty)
        if isinstance(detail := self.app.screen, Detail) and detail.is_mounted:
            detail.show([*online.sessions, *overview.recent])

    def _ask(self, **changes: Any) -> None:
        self._wanted = replace(self._wanted, **changes)
        self._online.release()
        self._recent.release()
        self._asked.set()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._ask(search=event.value)

    def on_input_submitted(self) -> None:
        self._online.focus()
        self.query_one("#search").display = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Within the box, a slash is part of a path."""
        return action != "search" or self.focused is not self._search

    def action_search(self) -> None:
        self.action_page(0)
        self.query_one("#search").display = True
        self.set_focus(self._search)

    def action_back(self) -> None:
        """Let go of held rows; if there are none, drop the filter."""
        if self._online.cursor is None and self._recent.cursor is None:
            self._search.clear()
            self.on_input_submitted()
        self._online.release()
        self._recent.release()

    def action_pause(self) -> None:
        self._banner.paused = not self._banner.paused
        if not self._banner.paused:
            self._asked.set()

    def action_sort(self) -> None:
        self._ask(sort=_after(self._wanted.sort, get_args(Sort)))

    def action_who(self) -> None:
        self._ask(who=_after(self._wanted.who, get_args(Who)))

    def action_window(self) -> None:
        self._ask(window=_after(self._wanted.window, WINDOWS))

    def action_turn(self, pages: int) -> None:
        self.action_page((self._page + pages) % len(PAGES))

    def action_page(self, place: int) -> None:
        self._page = place
        self._arrange()
        self.set_focus(self._online if self.query_one("#sessions").display else None)


class Top(App[None]):
    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, fetch: Fetch, source: str) -> None:
        super().__init__(ansi_color=True)  # Left to the theme, NO_COLOR would give black on black.
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self._board = Board(fetch, source)

    def get_default_screen(self) -> Board:
        return self._board

    async def show(self) -> None:
        """Until the user quits, a signal arrives or the terminal goes away."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.exit)
        await self.run_async()
        if self.return_code:
            raise TailsessError("The dashboard stopped on the error above.")
