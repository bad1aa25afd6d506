"""`replay` on the same traffic in every format, beside GoAccess where that reads the format too."""

import json
import random
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.dialects import DIALECTS, Dialect
from benchmarks.harness import Bench, Row
from benchmarks.traffic import Hit, hits

LINES = 500_000
GOACCESS_LINES = 50_000
"""It is given less, to keep the run short. Rates are compared."""


def measure(bench: Bench) -> Iterator[Row]:
    lines = bench.scaled(LINES)
    combined_rate = 0.0
    for name, dialect in DIALECTS.items():
        log = _write(bench, dialect, lines)
        options = ["--format", dialect.format, "--timezone", "UTC", "--jobs", "1"]
        seconds = bench.cost([*bench.tailsess, "replay", log, *options]).wall
        with (bench.folder / "stdout").open() as records:
            requests = sum(json.loads(record)["requests"] for record in records)
        if requests != lines:
            raise RuntimeError(f"{name}: {requests} of {lines} requests are in sessions")

        rate = log.stat().st_size / seconds
        combined_rate = combined_rate or rate
        what, figure = f"{name}, one core", f"{lines / seconds:,.0f} lines/s, {rate / 1e6:,.0f} MB/s"
        if name in ("combined", "regex"):
            yield Row(what, figure)
        elif dialect.spell(next(_traffic(bench)), 1).startswith("{"):
            yield Row(what, figure, "500,000 lines/s", lines / seconds >= 500_000)
        else:
            yield Row(what, figure, "half of combined's MB/s", rate >= combined_rate / 2)
        if dialect.goaccess and shutil.which("goaccess"):
            theirs = _goaccess_rate(bench, dialect)
            yield Row(f"{name}, GoAccess", f"{theirs:,.0f} lines/s", "not faster", theirs <= lines / seconds)


def _traffic(bench: Bench) -> Iterator[Hit]:
    return hits(random.Random(bench.seed), 10, 500_000, 0.002)


def _write(bench: Bench, dialect: Dialect, lines: int) -> Path:
    path = bench.fresh("dialect.log")
    with path.open("w") as out:
        out.write(dialect.header)
        out.writelines(dialect.spell(hit, n) + "\n" for n, hit in enumerate(islice(_traffic(bench), lines)))
    return path


def _goaccess_rate(bench: Bench, dialect: Dialect) -> float:
    lines, report = bench.scaled(GOACCESS_LINES), bench.fresh("goaccess.json")
    command = ["goaccess", _write(bench, dialect, lines), f"--log-format={dialect.goaccess}", "-o", report]
    seconds = bench.cost([*command, "--no-global-config", "--no-progress"], repeats=1).wall
    if (read := json.loads(report.read_text())["general"]["valid_requests"]) != lines:
        raise RuntimeError(f"GoAccess read {read} of {lines} lines as {dialect.goaccess}")
    return lines / seconds
