"""Print the table of measurements: `python -m benchmarks [TOPIC...]`."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import HERE, Bench

TOPICS = [path.stem for path in sorted(HERE.glob("[!_]*.py")) if "\ndef measure(" in path.read_text()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"default: {' '.join(TOPICS)}")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "tailsess-bench"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="below 1 for a trial run")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.folder.resolve(), args.seed, args.scale, args.repeats)
    for topic in args.topics or TOPICS:
        print(f"\n### {topic}\n\n| What | Measured | Goal | Met |\n|---|---|---|---|", flush=True)
        for row in import_module(f"benchmarks.{topic}").measure(bench):
            verdict = {True: "yes", False: "**no**", None: ""}[row.met]
            print(f"| {row.what} | {row.figure} | {row.goal} | {verdict} |", flush=True)


main()
