"""Finished logs: `replay` and `edgar` beside DuckDB, Polars and GoAccess, as whole processes."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import HERE, Bench, Command, Cost, Row

EDGAR_PERIOD = 300


def measure(bench: Bench) -> Iterator[Row]:
    site = bench.traffic("combined", bench.scaled(3_000_000))
    edgar = bench.traffic("edgar", bench.scaled(5_000_000))
    yield from race(bench, "3 million combined lines", "combined", site, twice=True)
    yield from race(bench, "5 million EDGAR lines", "edgar", edgar, twice=True)
    yield from race(bench, "3 million Caddy lines", "caddy", bench.traffic("caddy", bench.scaled(3_000_000)))
    yield from race(bench, "3 million combined lines, gzip", "combined", _gzipped(site))

    alone = bench.cost(ours(bench, "combined", site, "--jobs", "1"))
    yield Row("3 million combined lines, `--jobs 1`", str(alone))
    small = bench.cost(ours(bench, "combined", bench.traffic("combined", 1000)), repeats=11)
    yield Row("1,000 lines", f"{small.wall * 1000:.0f} ms", "under 250 ms", small.wall < 0.25)
    usage = bench.cost([*bench.tailsess, "--help"], repeats=11)
    yield Row("`tailsess --help`", f"{usage.wall * 1000:.0f} ms", "under 200 ms", usage.wall < 0.2)

    if shutil.which("goaccess"):
        command = ["goaccess", site, "--log-format=COMBINED", "--no-progress", "-o", "goaccess.json"]
        mine, theirs = bench.side_by_side([ours(bench, "combined", site), command], repeats=1)
        ratio = theirs.wall / mine.wall
        yield Row(
            "GoAccess, 3 million combined lines", f"{theirs}: {ratio:.0f} times ours", "30 times", ratio >= 30
        )


def ours(bench: Bench, log_format: str, *arguments: str | Path) -> Command:
    if log_format != "edgar":
        return [*bench.tailsess, "replay", *arguments]
    (bench.folder / "period").write_text(str(EDGAR_PERIOD))
    return [*bench.tailsess, "edgar", *arguments, "period", "stdout"]


def race(
    bench: Bench, what: str, log_format: str, log: Path, *, twice: bool = False, repeats: int | None = None
) -> Iterator[Row]:
    timeout = str(EDGAR_PERIOD if log_format == "edgar" else 1800)
    peers = [
        [sys.executable, HERE / "peers.py", peer, log_format, log, timeout, f"{peer}.out"]
        for peer in ("duckdb", "polars")
    ]
    duckdb, polars, mine = bench.side_by_side([*peers, ours(bench, log_format, log)], repeats)
    _check_same_job(bench)
    best = Cost(*map(min, duckdb, polars))
    wall, cpu = best.wall / mine.wall, best.cpu / mine.cpu
    figure = f"**{mine}**: {wall:.1f} times as fast, on {1 / cpu:.0%} of the CPU"
    figure += f"<br>DuckDB {duckdb}<br>Polars {polars}"
    if twice:
        yield Row(
            what, figure, "twice as fast, half the CPU, 150 MB", min(wall, cpu) >= 2 and mine.megabytes <= 150
        )
    else:
        yield Row(what, figure, "faster than both", wall > 1)


def _check_same_job(bench: Bench) -> None:
    counts = []
    for name in ("stdout", "duckdb.out", "polars.out"):
        with (bench.folder / name).open("rb") as sessions:
            counts.append(sum(1 for _ in sessions))
    # The peers round Caddy's stamps and have no maximum duration, which moves a few boundaries.
    if max(counts) - min(counts) > max(counts) / 1000:
        raise RuntimeError(f"tailsess, DuckDB and Polars found different numbers of sessions: {counts}")


def _gzipped(log: Path) -> Path:
    packed = log.with_suffix(".log.gz")
    if not packed.exists():
        subprocess.run(["gzip", "--keep", log], check=True)
    return packed
