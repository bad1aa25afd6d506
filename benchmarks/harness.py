"""What every benchmark shares: inputs, whole-process timing, and the rows of the table."""

import os
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
Command = Sequence[str | Path]


class Row(NamedTuple):
    what: str
    figure: str
    goal: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    wall: float
    cpu: float
    """User and system seconds, of the process and its children."""
    megabytes: float
    """The peak resident memory of each process of the tree, added up."""

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.cpu:.2f} s CPU, {self.megabytes:,.0f} MB"


@dataclass
class Bench:
    folder: Path
    """Inputs stay here between runs. Commands run here too."""
    seed: int = 1
    scale: float = 1.0
    """Below 1 for a trial run."""
    repeats: int = 3

    @property
    def tailsess(self) -> list[str]:
        return [str(Path(sys.executable).with_name("tailsess"))]

    def scaled(self, count: int) -> int:
        return max(int(count * self.scale), 1)

    def traffic(self, log_format: str, lines: int, *options: str) -> Path:
        """A synthetic log from traffic.py, with exactly this many lines."""
        arguments = [log_format, "--lines", str(lines), "--seed", str(self.seed), *options]
        path = self.folder / ("_".join(argument.strip("-") for argument in arguments) + ".log")
        if not path.exists():
            draft = path.with_suffix(".tmp")
            with draft.open("wb") as out:
                subprocess.run([sys.executable, HERE / "traffic.py", *arguments], stdout=out, check=True)
            draft.rename(path)
        return path

    def fresh(self, name: str) -> Path:
        """A path in the folder with nothing at it."""
        path = self.folder / name
        subprocess.run(["rm", "-rf", path], check=True)
        return path

    def cost(self, command: Command, repeats: int | None = None) -> Cost:
        """The median of each figure. Standard output goes to the file `stdout` in the folder."""
        return self.side_by_side([command], repeats)[0]

    def side_by_side(self, commands: Sequence[Command], repeats: int | None = None) -> list[Cost]:
        """The commands take turns, so that a slow spell of the machine falls on them all."""
        for path in {part for command in commands for part in command if isinstance(part, Path)}:
            if path.is_file():  # Into the page cache, or the first command would pay for the disk.
                subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
        rounds = [[self._run(command) for command in commands] for _ in range(repeats or self.repeats)]
        return [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]

    def _run(self, command: Command) -> Cost:
        peaks: dict[int, float] = {}
        with self.fresh("stdout").open("wb") as out, self.fresh("stderr").open("wb") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=out, stderr=errors, cwd=self.folder)
            ended = os.pidfd_open(process.pid)
            while not select.select([ended], [], [], 0.02)[0]:
                for pid in process_tree(process.pid):
                    peaks[pid] = max(peaks.get(pid, 0), memory_megabytes(pid, "VmHWM"))
            wall = time.perf_counter() - start
            _, status, usage = os.wait4(process.pid, 0)
            os.close(ended)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {(self.folder / 'stderr').read_text()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, sum(peaks.values()))


def process_tree(pid: int) -> list[int]:
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [pid, *(descendant for child in children for descendant in process_tree(int(child)))]


def memory_megabytes(pid: int, figure: str = "VmRSS") -> float:
    """Resident memory now, or with `VmHWM` at its peak. 0 once the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(figure)), 0)


def cpu_seconds(pid: int) -> float:
    """Of a running process, over all its threads."""
    # Linux names a process's CPU clock so; unlike /proc it counts nanoseconds.
    return time.clock_gettime(~pid << 3 | 2)
