"""The page and the report in a real Chromium."""

import shutil
import subprocess
import sys
import time

import pytest

from tests.views.traffic import NOON, PAGE_TRICKS, append, crowd, hostile, shop, visit
from tests.web.daemons import Daemon

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on a script's error or a breach of the content security policy."""
    page, faults = browser.new_page(timezone_id="UTC"), []
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    yield page
    page.close()
    assert faults == []


def tile(page, name):
    return page.locator("#tiles > div", has=page.get_by_text(name, exact=True)).locator(".figure")


def clients(page, name="online"):
    return page.locator(f"#{name} button .client")


def test_a_session_arrives_counts_down_and_closes(page, tmp_path):
    log, requests = append(tmp_path / "log", []), []
    page.on("request", lambda request: requests.append(request.url))
    with Daemon(tmp_path, log, "--timeout", "6s", "--enrich", "path") as daemon:
        policy = page.goto(daemon.url).headers["content-security-policy"]
        expect(page.get_by_text("Nobody is online.")).to_be_visible()
        append(log, visit(int(time.time()), "192.0.2.9", "/in", "/via", "/out", pace=0))
        expect(tile(page, "Online now")).to_have_text("1")
        page.locator("#online button").click()
        expect(page.locator("#trail li")).to_have_text(["No referrer", "/in", "/via", "/out"])
        expect(page.locator("#detail-summary")).to_contain_text("closes in")
        expect(page.locator("#detail-summary")).to_contain_text("closed")
        page.keyboard.press("Escape")
        expect(clients(page, "recent")).to_have_text(["192.0.2.9"])
        expect(tile(page, "Online now")).to_have_text("0")
        expect(page.locator("#entries li")).to_have_text(["/in1"])
    expect(page.locator("#state")).to_have_text("Reconnecting")
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert all(url.startswith(daemon.url) for url in requests)


def test_by_keyboard_behind_a_token(page, tmp_path):
    log, token = append(tmp_path / "log", shop()), "a-token-of-some-length"
    with Daemon(tmp_path, log, TAILSESS_TOKEN=token) as daemon:
        page.goto(daemon.url)
        for attempt, answer in (("wrong", "#login-hint:has-text('refused')"), (token, "#online button")):
            expect(page.locator("#token")).to_be_focused()
            page.keyboard.type(f"{attempt}\n")
            page.wait_for_selector(answer)

        page.get_by_role("slider", name="Hour").press("ArrowLeft")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#hours .readout")).to_have_text("28 May, 10:002 visitors")

        page.keyboard.press("/")
        page.keyboard.type("198.51")
        expect(clients(page, "recent")).to_have_count(0)
        for key in ("Tab", "ArrowRight", "Tab", "ArrowDown"):  # People only, closing soonest.
            page.keyboard.press(key)
        expect(clients(page)).to_have_text(["198.51.100.1", "198.51.100.3"])

        page.keyboard.press("Tab")
        append(log, visit(NOON + 1, "198.51.100.1", "/moves-down"))
        expect(page.locator("#online button").first).to_contain_text("/moves-down")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator("#detail-title")).to_have_text("198.51.100.3")
        page.keyboard.press("Escape")

        page.get_by_role("button", name="Pause").press("Enter")
        append(log, visit(NOON + 2, "198.51.100.4", "/new"))
        page.wait_for_timeout(2500)
        expect(clients(page)).to_have_count(2)
        page.keyboard.press("Enter")
        expect(clients(page)).to_have_count(3)


def check_hostile_text(page, listed):
    for trick in PAGE_TRICKS:
        for place in ("entries", "referrers", listed):
            expect(page.locator(f"#{place}")).to_contain_text(trick)
        page.locator(f"#{listed} button", has_text=trick).first.click()
        expect(page.locator("#trail")).to_contain_text(trick)
        page.keyboard.press("Escape")
    expect(page.locator("#entries")).to_contain_text("/\\u202eb\\x1b")
    assert page.evaluate("[window.owned, document.querySelectorAll('img, a').length]") == [None, 0]
    for width in (320, 390, 800):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


TRICKS = (*PAGE_TRICKS, "/\u202eb\x1b", "/" + "w" * 3000)


def test_a_strangers_text_on_the_live_page(page, tmp_path):
    with Daemon(tmp_path, append(tmp_path / "log", hostile(TRICKS))) as daemon:
        page.goto(daemon.url)
        check_hostile_text(page, "online")


def test_a_report_stands_alone_in_light_and_dark(page, tmp_path):
    log, report, requests = append(tmp_path / "log", hostile(TRICKS)), tmp_path / "report.html", []
    subprocess.run([sys.executable, "-m", "tailsess", "report", log, "-o", report], check=True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(tile(page, "Sessions")).to_have_text(str(2 * len(TRICKS)))
    expect(page.locator("#moment")).to_have_text("28 May 2026")
    check_hostile_text(page, "recent")
    assert requests == [report.as_uri()]

    def brightness():
        return page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.locator("#theme").click()
    assert brightness() > 200


def test_a_hundred_thousand_open_sessions(page, tmp_path):
    with Daemon(tmp_path, append(tmp_path / "log", crowd(100_000))) as daemon:
        page.goto(daemon.url)
        expect(tile(page, "Online now")).to_have_text("100,000")
        assert page.locator("*").count() < 2000
        page.locator("#search").fill("/p54321")
        expect(clients(page)).to_have_text(["10.0.212.49"])
