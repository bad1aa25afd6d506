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

LINES = 300_000
GOACCESS_LINES = 30_000
"""It is given less, to keep the run short. Rates are compared."""


def measure(bench: Bench) -> Iterator[Row]:
    lines = bench.scaled(LINES)
    traffic = list(islice(hits(random.Random(bench.seed), 10, 500_000, 0.002), lines))
    combined_rate = 0.0
    for name, dialect in DIALECTS.items():
        log = _write(bench, dialect, traffic)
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
        elif dialect.spell(traffic[0], 1).startswith("{"):
            yield Row(what, figure, "500,000 lines/s", lines / seconds >= 500_000)
        else:
            yield Row(what, figure, "half of combined's MB/s", rate >= combined_rate / 2)
        if dialect.goaccess and shutil.which("goaccess"):
            theirs = _goaccess_rate(bench, dialect, traffic[: bench.scaled(GOACCESS_LINES)])
            yield Row(f"{name}, GoAccess", f"{theirs:,.0f} lines/s", "not faster", theirs <= lines / seconds)


def _write(bench: Bench, dialect: Dialect, traffic: list[Hit]) -> Path:
    path = bench.fresh("dialect.log")
    with path.open("w") as out:
        out.write(dialect.header)
        out.writelines(dialect.spell(hit, n) + "\n" for n, hit in enumerate(traffic))
    return path


def _goaccess_rate(bench: Bench, dialect: Dialect, traffic: list[Hit]) -> float:
    lines, report = len(traffic), bench.fresh("goaccess.json")
    command = ["goaccess", _write(bench, dialect, traffic), f"--log-format={dialect.goaccess}", "-o", report]
    seconds = bench.cost([*command, "--no-global-config", "--no-progress"], repeats=1).wall
    if (read := json.loads(report.read_text())["general"]["valid_requests"]) != lines:
        raise RuntimeError(f"GoAccess read {read} of {lines} lines as {dialect.goaccess}")
    return lines / seconds
