"""Logs of other shapes and sizes than the one that replay was tuned on."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Bench, Row
from benchmarks.replay import ours, race

FILES = 500


def measure(bench: Bench) -> Iterator[Row]:
    lines = bench.scaled(2_000_000)
    shapes = {
        "50 visitors": bench.traffic("combined", lines, "--clients", "50"),
        "200,000 visitors at once": bench.traffic(
            "combined", lines, "--clients", "50000000", "--arrivals", "500"
        ),
        "a fifth out of order": bench.traffic("combined", lines, "--late", "0.2"),
    }
    for shape, log in shapes.items():
        yield from race(bench, f"2 million lines, {shape}", "combined", log)
    site = bench.traffic("combined", lines)
    yield from race(bench, "500,000 lines of 2 kB", "combined", _lengthened(site, lines // 4))
    yield from race(bench, f"2 million lines in {FILES} files, all at once", "combined", _scattered(site))

    day = bench.cost(ours(bench, "edgar", bench.traffic("edgar", bench.scaled(23_000_000))))
    yield Row("An EDGAR day: 23 million lines, 2.6 GB", str(day), "under 5 s", day.wall < 5)
    large = bench.traffic("combined", bench.scaled(30_000_000))
    yield Row("30 million combined lines", str(bench.cost(ours(bench, "combined", large), repeats=1)))


def _lengthened(log: Path, count: int) -> Path:
    long = log.with_suffix(".long")
    with log.open("rb") as lines, long.open("wb") as out:
        for _, line in zip(range(count), lines, strict=False):
            out.write(line.replace(b" HTTP/", b"?state=" + b"0123456789abcdef" * 112 + b" HTTP/"))
    return long


def _scattered(log: Path) -> Path:
    """As with one log a virtual host. Returns a glob."""
    folder = log.with_suffix(".scattered")
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack, log.open("rb") as lines:
        files = [stack.enter_context((folder / f"{number}.log").open("wb")) for number in range(FILES)]
        for line in lines:
            files[int(line[: line.index(b" ")].replace(b".", b"")) % FILES].write(line)
    return folder / "*.log"
