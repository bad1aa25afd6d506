import asyncio
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from tailsess.analytics.figures import Figures
from tailsess.assemble import build_pipeline
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.status import SinkStatus, Status
from tailsess.store.scratch import ScratchArchive
from tailsess.tui.top.app import Top
from tests.reference import log_of
from tests.views.terminal import Terminal
from tests.views.traffic import NOON, TERMINAL_TRICKS, append, crowd, hostile, shop, visit
from tests.web.daemons import Daemon

SMALL, LARGE = (80, 24), (200, 50)
LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l"


class Site:
    """The real engine and figures, on a clock that stands still."""

    def __init__(self, hits):
        settings = Settings(enrich=("path",))
        self.figures = Figures(settings, ScratchArchive())
        self.pipeline = build_pipeline(settings, extensions=self.figures.extensions)
        self.status = Status(lines=1, bytes_behind={"/var/log/access.log": 0})
        self.outage = None
        self.add(hits)

    def add(self, hits):
        self.pipeline.feed(Chunk("log", "log", log_of(hits), Progress.AT_END), 0)
        self.pipeline.drain(0)
        self.figures.note_records(self.pipeline.take_records())

    async def fetch(self, query):
        if self.outage:
            raise TailsessError(self.outage)
        return self.figures.overview(self.pipeline, query, 0, self.status)


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.press = pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.pilot.app.screen._compositor.render_strips())

    def online(self):
        return re.findall(r"198\.51\.100\.(\d+)", self.screen)

    async def sees(self, pattern):
        for _ in range(600):
            if re.search(pattern, self.screen):
                return
            await asyncio.sleep(0.05)
        pytest.fail(f"no {pattern} in\n{self.screen}")

    async def turns_to(self, page):
        if self.pilot.app.size.width < LARGE[0]:
            await self.press(page)


@asynccontextmanager
async def watching(site, size):
    async with Top(site.fetch, "access.log").run_test(size=size) as pilot:
        user = User(pilot)
        await user.sees("Online now")
        yield user


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_every_panel(size):
    site = Site(shop())
    site.status = Status(bytes_behind={"/log/a.log": 1500}, sinks=(SinkStatus("tcp://c:1", 0, "refused"),))
    async with watching(site, size) as user:
        await user.sees(r"2 +1 +4 +2 +7 +50% +0s")
        await user.sees(r"2[12]m\d\ds .*198.51.100.1 +40s +3 +/first → /third +Firefox")
        await user.sees(r"192.0.2.1 +20s +2 +/home → /bought")
        await user.turns_to("2")
        for pattern in (
            "Visitors by hour",
            "██",
            r"10s-30s ━+╸? +1 ",
            r"bots +━+╸? +33% 1",
            "Googlebot ━+ 1",
        ):
            await user.sees(pattern)
        await user.turns_to("3")
        for pattern in (
            "/home ━+ 2",
            "/bought ━+ 1",
            "news.example ━+ 1",
            "a.log +1.5 kB behind",
            "c:1 +refused",
        ):
            await user.sees(pattern)


async def test_sort_filter_and_bots():
    async with watching(Site(shop()), SMALL) as user:
        assert user.online() == ["3", "2", "1"]
        await user.press("s")
        await user.sees("closing soonest")
        assert user.online() == ["1", "2", "3"]
        await user.press("b")
        await user.sees("2 · people")
        assert user.online() == ["1", "3"]
        await user.press("/", "p", "r", "enter")
        await user.sees("1 · people · 'pr'")
        assert user.online() == ["3"]
        await user.press("escape", "d")
        await user.sees("2 · people · closing")
        await user.sees("30 days to")


async def test_the_chosen_row_stays_put_and_opens_with_its_path():
    site = Site(shop())
    async with watching(site, SMALL) as user:
        await user.press("end")
        site.add(visit(NOON + 5, "198.51.100.4", "/new"))
        await user.sees("Online now · 4")
        assert user.online() == ["3", "2", "1"]
        await user.press("enter")
        await user.sees(r"● +/first .*\n.*● +/second .*\n.*● +/third")
        await user.press("escape", "escape")
        await user.sees("/new")


async def test_pause_and_outage():
    site = Site(shop())
    async with watching(site, SMALL) as user:
        await user.press("p")
        site.add(visit(NOON + 5, "198.51.100.4", "/new"))
        await asyncio.sleep(1.3)
        assert "paused" in user.screen
        assert "/new" not in user.screen
        site.outage = "No [b]answer\x1b"
        await user.press("p")
        await user.sees(r"reconnecting  No \[b\]answer\\x1b")
        site.outage = None
        await user.sees("/new")
        assert "● live" in user.screen


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_strangers_text_is_shown_and_not_obeyed(size):
    spelt = [re.escape(text) for text in ("/\\x1b]0;owned\\x07", "\\u202eb", *TERMINAL_TRICKS[2:])]
    async with watching(Site(hostile(TERMINAL_TRICKS)), size) as user:
        for page in "31":
            await user.turns_to(page)
            for pattern in spelt:
                await user.sees(pattern)
            assert user.screen.replace("\n", "").isprintable()
        await user.pilot.click("#recent", offset=(5, 3))
        await user.sees(r"agent +/\[red\]x\[/nothing\]")
        await user.press("escape", "/", "[", "/")
        await user.sees(r"1 · '\[/'")


@pytest.mark.slow
async def test_an_empty_log_on_any_size_of_screen():
    site = Site([])
    async with watching(site, SMALL) as user:
        await user.press("down", "enter")
        await user.sees("Nobody is online")
        site.add(shop())
        await user.sees("/pricing")
        for size in ((1, 1), (12, 7), (40, 12), (160, 42), (400, 120)):
            await user.pilot.resize_terminal(*size)
            await user.press("2", "3", "1", "end", "enter", "escape")
        await user.sees("Entry pages")


def test_top_follows_a_log_and_leaves_the_terminal_as_it_was(tmp_path):
    log = append(tmp_path / "log", sorted(shop() + hostile(TERMINAL_TRICKS)))
    with Terminal("top", log, size=LARGE, XDG_STATE_HOME=str(tmp_path / "state")) as terminal:
        terminal.expect("/first → /third")
        append(log, visit(NOON + 1, "192.0.2.99", "/arrived"))
        terminal.expect("/arrived")
        terminal.type("q")
        assert terminal.finish() == 0
    assert "\\x1b]0;owned" in terminal.output
    assert "\x1b]0;owned" not in terminal.output
    assert LEAVE_ALTERNATE_SCREEN in terminal.output
    assert list(tmp_path.iterdir()) == [log]


def test_no_color_and_warnings_that_outlast_the_screen(tmp_path):
    with Terminal("top", tmp_path / "[b]absent", NO_COLOR="1") as terminal:
        terminal.expect("Nobody is online")
        terminal.type("q")
        assert terminal.finish() == 0
    codes = {code for style in re.findall(r"\x1b\[([0-9;]*)m", terminal.output) for code in style.split(";")}
    assert codes <= {"0", "1", "2", "7", "39", "49"}  # Bold, dim, reverse and the default colours.
    assert "[b]absent" in terminal.output.rpartition(LEAVE_ALTERNATE_SCREEN)[2]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it(tmp_path, number):
    with Terminal("top", append(tmp_path / "log", shop())) as terminal:
        terminal.expect("/pricing")
        terminal.process.send_signal(number)
        assert terminal.finish() == 0
    assert LEAVE_ALTERNATE_SCREEN in terminal.output


@pytest.mark.slow
def test_connect_takes_a_token_and_outlives_a_restart(tmp_path):
    log, token = append(tmp_path / "log", shop()), {"TAILSESS_TOKEN": "a-token-of-some-length"}
    with Daemon(tmp_path, log, **token) as daemon:
        with Terminal("top", "--connect", daemon.url) as refused:
            assert refused.finish() == 1
        assert "TAILSESS_TOKEN" in refused.output
        with Terminal("top", "--connect", daemon.url, **token) as terminal:
            terminal.expect("/pricing")
            daemon.kill()
            terminal.expect("reconnecting")
            append(log, visit(NOON + 1, "192.0.2.99", "/arrived"))
            with Terminal(*restart(daemon), **token):
                terminal.expect("/arrived")
                terminal.type("\x03")
                assert terminal.finish() == 0


def restart(daemon):
    """The arguments that start it again on the port it was given."""
    return [f"127.0.0.1:{daemon.port}" if part == "127.0.0.1:0" else part for part in daemon.process.args[3:]]


@pytest.mark.slow
def test_a_hundred_thousand_open_sessions(tmp_path):
    with Terminal("top", append(tmp_path / "log", crowd(100_000)), size=LARGE) as terminal:
        terminal.expect("Online now · 100,000")
        terminal.type("//p54321")
        terminal.expect("'/p54321'")
        terminal.expect("10.0.212.49")
        terminal.type("\x03")
        assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ((), "Name a log or a daemon"),
        (("a.log", "--connect", "127.0.0.1:1"), "a LOG cannot go with it"),
        (("-",), "reads keys from standard input"),
        (("a.log",), "needs a terminal"),
    ],
)
def test_bad_usage(arguments, hint):
    done = subprocess.run(
        [sys.executable, "-m", "tailsess", "top", *arguments], capture_output=True, text=True
    )
    assert (done.returncode, hint in done.stderr) == (2, True), done.stderr
