"""One daemon on 1,000 logs: catching up on them all, and then at rest."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row
from benchmarks.live_rig import daemon

FILES = 1000
REST_SECONDS = 10


def measure(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(1_000_000)
    log = bench.traffic("combined", count)
    for layout, name in (("one folder", "{}.log"), ("a folder each", "{}/access.log")):
        folder = bench.fresh("many")
        _deal(log, [folder / name.format(f"site{number}") for number in range(FILES)])
        arguments = [folder / name.format("*"), "-o", bench.fresh("sessions.jsonl")]
        with daemon(bench, bench.fresh("state"), *arguments) as running:
            running.settle()
            what = f"{FILES:,} files in {layout}"
            figure = f"{running.cpu():.2f} s CPU, {running.megabytes('VmHWM'):.0f} MB"
            yield Row(f"{what}: catching up on {count:,} lines", figure)
            share = running.share_of_a_core(REST_SECONDS)
            yield Row(f"{what}: at rest", f"{share:.2%} of a core", "2%", share <= 0.02)


def _deal(log: Path, paths: list[Path]) -> None:
    lines = log.read_bytes().splitlines(keepends=True)
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(lines[number :: len(paths)]))
