"""The HTTP API under wrk while sessions close, and what the hourly figures cost the live path."""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Row

TIMEOUT = 1.0
CONNECTIONS = 64
FORMAT = '$msec $remote_addr "$request" "$http_user_agent"'
HOUR = 1519152523

POSTS = f"""
local sent = 0
request = function()
  sent = sent + 1
  return wrk.format("POST", "/analytics?timestamp={HOUR}&event=click&userId=" .. sent)
end
"""

# There is no option to do without the figures, so the comparison takes them out of the real command.
WITHOUT_FIGURES = "import tailsess.web.setup as setup; setup.analytics_parts = lambda *_: ([], []); "
COMMAND = "from tailsess.cli.main import main; main()"


def measure(bench: Bench) -> Iterator[Row]:
    yield live_path(bench)
    if not shutil.which("wrk"):
        yield Row("HTTP API", "not measured: wrk is not installed")
        return
    seconds = max(2, bench.scaled(8))
    (script := bench.fresh("posts.lua")).write_text(POSTS)
    with daemon(bench) as (url, log, output):
        # The hour passes from a set to a sketch here. The pause to load that library has its own row.
        with visitors(log, output) as lags:
            first_posts, _ = load(url, 3, "--script", str(script))
        yield Row("Close lag during the first POSTs", f"worst {max(lags) * 1000:.0f} ms")
        with visitors(log, output) as lags:
            posts, post_rate = load(url, seconds, "--script", str(script))
        posts += first_posts
        if (counted := get(f"{url}analytics?timestamp={HOUR}")["clicks"]) < posts:
            raise RuntimeError(f"{posts} posts were answered but only {counted} were counted")
        yield from rows("Durable POSTs", post_rate, lags)
        with visitors(log, output) as lags:
            _, get_rate = load(f"{url}analytics?timestamp={HOUR}", seconds)
        yield from rows("GETs", get_rate, lags)


def live_path(bench: Bench) -> Row:
    log = bench.traffic("combined", bench.scaled(3_000_000))
    state, output = bench.folder / "api-state", bench.folder / "api-sessions.jsonl"
    shell = 'rm -rf "$1" "$2"; exec "$3" -c "$4" run - --state-dir "$1" -o "$2" < "$5"'
    counting, bare = bench.side_by_side(
        [
            ["sh", "-c", shell, "sh", state, output, sys.executable, code, log]
            for code in (COMMAND, WITHOUT_FIGURES + COMMAND)
        ]
    )
    extra = counting.cpu / bare.cpu - 1
    figure = f"{extra:+.1%} CPU ({counting.cpu:.2f} s against {bare.cpu:.2f} s)"
    return Row("Hourly figures on the live path, with state", figure, "under 15%", extra < 0.15)


def rows(what: str, rate: float, lags: list[float]) -> Iterator[Row]:
    yield Row(f"{what}, {CONNECTIONS} connections", f"{rate:,.0f} a second", "5,000", rate >= 5000)
    lag = sorted(lags)[len(lags) * 99 // 100]
    yield Row(
        f"Close lag meanwhile ({len(lags):,} sessions)", f"p99 {lag * 1000:.0f} ms", "100 ms", lag <= 0.1
    )


@contextmanager
def daemon(bench: Bench) -> Iterator[tuple[str, Path, Path]]:
    log, output, messages = (bench.fresh(f"api-{name}") for name in ("live.log", "sessions.jsonl", "stderr"))
    log.touch()
    command = [*bench.tailsess, "run", log, "-o", output, "--timeout", str(TIMEOUT), "--lateness", "0.01"]
    command += ["--format", FORMAT, "--listen", "127.0.0.1:0", "--state-dir", bench.fresh("api-state")]
    with messages.open("w") as stderr, subprocess.Popen(command, stderr=stderr, cwd=bench.folder) as process:
        try:
            while not (announced := re.search(r"http://127\.0\.0\.1:\d+/", messages.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(messages.read_text())
                time.sleep(0.05)
            yield announced[0], log, output
        finally:
            process.terminate()


@contextmanager
def visitors(log: Path, output: Path) -> Iterator[list[float]]:
    """A new visitor every 10 ms. Gives the time from each deadline until the record is in the file."""
    lags: list[float] = []
    done = threading.Event()

    def visit_and_watch() -> None:
        began, unfinished = time.time(), b""
        with log.open("ab", buffering=0) as lines, open(output, "a+b") as records:
            while not done.wait(0.01):
                now = time.time()
                lines.write(f'{now:.3f} 192.0.2.1 "GET / HTTP/1.1" "Browser/{now}"\n'.encode())
                *closed, unfinished = (unfinished + records.read()).split(b"\n")
                ends = (datetime.fromisoformat(json.loads(record)["end"]).timestamp() for record in closed)
                lags.extend(time.time() - end - TIMEOUT - 0.01 for end in ends if end >= began)

    thread = threading.Thread(target=visit_and_watch)
    thread.start()
    try:
        yield lags
    finally:
        done.set()
        thread.join()


def load(url: str, seconds: int, *options: str) -> tuple[int, float]:
    """How many requests were answered, and how many a second."""
    command = ["wrk", "--threads", "1", "--connections", str(CONNECTIONS), "--duration", f"{seconds}s"]
    report = subprocess.check_output([*command, *options, url], text=True)
    figures = re.search(r"(\d+) requests in.*Requests/sec:\s*([\d.]+)", report, re.DOTALL)
    if not figures or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return int(figures[1]), float(figures[2])


def get(url: str) -> Any:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)
