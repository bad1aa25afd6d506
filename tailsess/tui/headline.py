"""A daemon's status in a few words, for the status line and the dashboard."""

from collections import deque

from tailsess.config.option import SECOND
from tailsess.status import Status
from tailsess.tui.spelling import counted, size, span


class LineRate:
    """Lines a second, over the last few seconds."""

    WINDOW = 5 * SECOND

    def __init__(self) -> None:
        self._samples: deque[tuple[int, int]] = deque()

    def update(self, now: int, lines: int) -> float:
        samples = self._samples
        samples.append((now, lines))
        while len(samples) > 2 and now - samples[1][0] >= self.WINDOW:
            samples.popleft()
        then, before = samples[0]
        return (lines - before) * SECOND / (now - then) if now > then else 0.0


def troubles(status: Status) -> list[str]:
    paused = [f"paused: {status.paused}"] if status.paused else []
    return paused + [f"{sink.name}: {sink.problem}" for sink in status.sinks if sink.problem]


def progress(status: Status, rate: float) -> list[str]:
    """The most useful first, because a narrow terminal loses the last."""
    parts = [f"{rate:,.0f} lines/s" if rate >= 10 or not rate else f"{rate:.1f} lines/s"]
    if status.catching_up:
        parts.append(f"catching up, {size(sum(status.bytes_behind.values()))} to go")
    elif not status.lines:
        parts = ["waiting for the first line"]
    elif status.open_sessions and status.next_close is not None:
        parts.append(f"next close in {span(-((status.now - status.next_close) // SECOND))}")
    if skipped := sum(status.skipped.values()):
        parts.append(f"{counted(skipped, 'line')} skipped")
    parts.append(f"{sum(status.closed.values()):,} closed")
    return parts
