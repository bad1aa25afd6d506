import json
import re
import signal
import subprocess
import sys
import termios
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from tailsess.analytics.labels import client_label, software_label
from tailsess.status import SinkStatus, Status
from tailsess.tui.headline import LineRate
from tailsess.tui.live import LiveView
from tailsess.tui.spelling import brief, span
from tailsess.tui.stream import Stream
from tests.reference import records_in
from tests.views.terminal import ERASE_LINE, Terminal, plain
from tests.views.traffic import FIREFOX, NOON, TERMINAL_TRICKS, append, crowd, hostile, shop, visit
from tests.web.daemons import until

SESSION = {
    "type": "session", "id": "1", "visitor": "41d0aa", "ip": "192.0.2.7", "agent": None, "host": None,
    "start": "2026-05-28T20:26:40Z", "end": "2026-05-28T20:31:02Z", "duration": 262, "requests": 9,
    "pages": 3, "entry": "/", "exit": "/pricing", "referrer": None, "bot": None,
}  # fmt: skip


def session_line(**changes):
    return json.dumps(SESSION | changes).encode() + b"\n"


@pytest.fixture(autouse=True)
def _colour_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")


@settings(max_examples=150)
@given(
    st.integers(1, 250),
    st.sampled_from(["session", "begin", "request"]),
    st.lists(
        st.text(st.sampled_from("a/ 漢é\u0301😀\x1b\x9b\r\n\t\u202e"), max_size=90), min_size=4, max_size=4
    ),
    st.integers(0, 10**9),
)
def test_any_record_is_one_harmless_line_that_fits(monkeypatch, width, kind, texts, number):
    monkeypatch.setenv("COLUMNS", str(width))
    names = ("ip", "entry", "exit", "referrer", "bot", "path", "method", "status")
    fields = dict(zip(names, texts * 2, strict=True)) | {"time": SESSION["end"]}
    line = session_line(type=kind, duration=number, pages=number, requests=number, **fields)
    shown = plain(Stream().render_block(line).decode()).split("\n")[:-1]
    assert len(shown) == 3  # The day, the headings and the record.
    assert all(row.isprintable() and cell_len(row) <= width for row in shown)


def test_columns_line_up_under_wide_characters():
    lines = session_line(entry="/漢字のページ" * 9, referrer="here") + session_line(pages=1, referrer="here")
    _, headings, *rows = plain(Stream().render_block(lines).decode()).splitlines()
    assert [cell_len(row.partition("here")[0]) for row in rows] == [headings.index("REFERRER")] * 2


@pytest.mark.parametrize(
    ("seconds", "spelt"),
    [(0, "0s"), (0.45, "450ms"), (59.9, "59s"), (60, "1m00s"), (3900, "1h05m"), (86400, "1d00h"), (-3, "0s")],
)
def test_spans(seconds, spelt):
    assert span(seconds) == spelt


def test_large_counts_stay_narrow():
    assert [brief(n) for n in (9999, 10_000, 999_999, 9_999_999)] == ["9999", "10k", "999k", "9.9M"]


def test_labels():
    after_key = {"start": "2026-05-28T20:26:40Z", "entry": "/"}
    assert client_label({"visitor": "41d0", "host": "a.example", "member": 7, **after_key}) == "7"
    assert client_label({"visitor": "41d0", "agent": "x", **after_key}) == "41d0"
    section = {"visitor": "41d0", "profile": "Section", "identifier": "blog", **after_key, "parent": "9f2c"}
    assert client_label(section) == "↳ blog"
    assert software_label({"agent": FIREFOX}) == "Firefox"
    assert software_label({"agent": FIREFOX, "suspect": "rate"}) == "Firefox?"
    assert software_label({"agent": FIREFOX, "bot": "Googlebot"}) == "Googlebot"


def test_the_rate_forgets_a_backlog():
    rate = LineRate()
    rates = [rate.update(second * 10**6, (second > 0) * 10**6 + 3 * second) for second in range(8)]
    assert (rates[0], rates[1], rates[-1]) == (0, 1_000_003, 3)


def test_a_backlog_is_held_and_then_summarised_with_every_record_counted():
    view = LiveView()
    for block in range(5):
        view.backlog.add(b"".join(session_line(entry=f"/n{100 * block + n}") for n in range(100)))
    catching_up = view.frame(Status(catching_up=True, bytes_behind={"a": 2_500_000}))
    assert plain(catching_up) == "● 0 online · 0 lines/s · catching up, 2.5 MB to go · 0 closed"
    frame = plain(view.frame(Status(lines=1)))
    assert "490 records not shown" in frame
    assert re.findall(r"/n(\d+)", frame) == [str(n) for n in range(490, 500)]


def test_the_status_line_is_redrawn_only_when_needed_and_erased_at_the_end():
    view, status = LiveView(), Status(lines=5, open_sessions=2, next_close=89_500_000)
    assert "2 online · 0 lines/s · next close in 1m30s" in plain(view.frame(status))
    assert view.frame(status) == ""
    view.messages.append("a warning")
    assert plain(view.frame(status)).startswith(f"{ERASE_LINE}a warning\n● 2 online")
    assert view.last_frame() == ERASE_LINE


def test_a_sinks_problem_comes_first_and_never_wraps():
    line = plain(LiveView().frame(Status(sinks=(SinkStatus("tcp://a:1", 9, "\x1b[2Jrefused " * 30),))))
    assert line.startswith("● 0 online · tcp://a:1: \\x1b[2Jrefused")
    assert cell_len(line) < 100


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
def test_replay_on_a_terminal(tmp_path, size):
    log = append(tmp_path / "log", sorted(shop() + hostile(TERMINAL_TRICKS)))
    with Terminal("replay", log, size=size, TZ="JST-9") as terminal:
        assert terminal.finish() == 0
    rows = [line for line in terminal.lines if re.match(r"\d\d:\d\d:\d\d +\d", line)]
    assert len(rows) == 14
    assert max(map(cell_len, rows)) <= size[0]
    (row,) = (row for row in rows if "/bought" in row)
    assert re.fullmatch(r"19:00:20 +192.0.2.1 +20s +2 +(2 +)?/home → /bought +news.example +Firefox", row)
    assert "\x1b[36m192.0.2.1" in terminal.output
    assert all(line.isprintable() for line in terminal.lines)
    assert all(text in terminal.output for text in ("/\\x1b]0;owned\\x07", "\\u202e", "/[red]x[/nothing]"))


def test_no_color_with_begins_requests_and_another_key(tmp_path):
    log = tmp_path / "events.csv"
    log.write_text("time,member,method,path,status\n2026-05-28T12:00:00Z,m-17,POST,/cart,201\n")
    arguments = ("--key", "member", "--emit", "begins,requests,sessions")
    with Terminal("replay", log, *arguments, NO_COLOR="1") as terminal:
        assert terminal.finish() == 0
    assert "\x1b" not in terminal.output
    begin, request, session = (line.split() for line in terminal.lines if line.startswith("12:00:00 "))
    assert begin[1:] == ["m-17", "begins", "/cart"]
    assert request[2:] == ["POST", "201", "/cart"]
    assert session[1:] == ["m-17", "0s", "1", "/cart"]


def test_a_pipe_gets_json(tmp_path):
    command = [sys.executable, "-m", "tailsess", "replay", append(tmp_path / "log", shop())]
    assert len(records_in(subprocess.run(command, capture_output=True, check=True).stdout)) == 6


def test_run_shows_the_end_of_a_large_log_and_goes_live(tmp_path):
    log = append(tmp_path / "log", crowd(3000, NOON - 9000) + visit(NOON, "192.0.2.8", "/here", "/still"))
    with Terminal("run", log) as terminal:
        terminal.expect("2,990 records not shown")
        terminal.expect("1 online")
        terminal.expect("next close in 3")
        with log.open("a") as file:
            file.write("not a request\n")
        append(log, visit(NOON + 9000, "192.0.2.9", "/later", "/on"))
        terminal.expect("/here → /still")
        terminal.expect("1 line skipped")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 0
    assert len(terminal.lines) < 24
    assert "/later → /on" in "\n".join(terminal.lines)
    assert not any("online" in line for line in terminal.lines), "a status line was left behind"


def test_a_stopped_terminal_holds_up_neither_the_file_nor_the_exit(tmp_path):
    log, out = append(tmp_path / "log", []), tmp_path / "out.jsonl"
    with Terminal("run", log, "-o", "-", "-o", out) as terminal:
        terminal.expect("waiting for the first line")
        terminal.type(termios.tcgetattr(terminal.master)[6][termios.VSTOP].decode())
        append(log, crowd(200))
        for batch in (1, 2):
            append(log, crowd(200, NOON + 9000 * batch))
            until(lambda closed=200 * batch: out.exists() and out.read_bytes().count(b"\n") == closed)
            time.sleep(0.3)  # Long enough for a frame to get stuck.
        terminal.process.terminate()
        assert terminal.process.wait(60) == 0


def test_run_ends_with_its_terminal(tmp_path):
    with Terminal("run", append(tmp_path / "log", shop())) as terminal:
        terminal.expect("3 online")
        terminal.hang_up()
        assert terminal.process.wait(60) == 0
