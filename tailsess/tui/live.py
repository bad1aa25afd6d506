"""What `run` shows on a terminal: sessions as they close, above a status line."""

import asyncio
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from queue import SimpleQueue

from tailsess import log
from tailsess.service import Handle
from tailsess.status import Status
from tailsess.tui.headline import LineRate, progress, troubles
from tailsess.tui.spelling import cells, counted, fit
from tailsess.tui.stream import BOLD, DIM, GREEN, RED, YELLOW, Stream, is_dumb

FRAME_SECONDS = 0.25
IDLE_SECONDS = 1.0
LAST_FRAME_SECONDS = 2.0
MOST_IN_A_FRAME = 40
"""More records than this between two frames are a flood."""
SHOWN_OF_A_FLOOD = 10
MOST_MESSAGES = 200
ERASE_LINE = "\r\x1b[K"


class Backlog:
    """The newest records not yet shown, and a count of the rest. Only those few are ever split out."""

    def __init__(self) -> None:
        self._newest: deque[bytes] = deque(maxlen=MOST_IN_A_FRAME)
        self.count = 0

    def add(self, lines: bytes) -> None:
        self.count += lines.count(b"\n")
        self._newest.extend(lines.rsplit(b"\n", MOST_IN_A_FRAME + 1)[-MOST_IN_A_FRAME - 1 : -1])

    def take(self) -> tuple[int, list[bytes]]:
        """How many are left out, and those to show."""
        shown = list(self._newest)[-SHOWN_OF_A_FLOOD if self.count > MOST_IN_A_FRAME else 0 :]
        left_out, self.count = self.count - len(shown), 0
        self._newest.clear()
        return left_out, shown


class Terminal:
    """Writes from a thread of its own, so that Ctrl-S or a slow link never holds up the daemon."""

    def __init__(self) -> None:
        self._frames: SimpleQueue[str | None] = SimpleQueue()
        self.busy = False
        self._thread = threading.Thread(target=self._write_frames, name="terminal", daemon=True)
        self._thread.start()

    def write(self, frame: str) -> None:
        self.busy = True
        self._frames.put(frame)

    def close(self) -> None:
        self._frames.put(None)
        self._thread.join(LAST_FRAME_SECONDS)

    def _write_frames(self) -> None:
        # Not sys.stdout, whose lock a stuck write would still hold when the interpreter exits.
        with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as screen:
            while (frame := self._frames.get()) is not None:
                screen.write(frame.encode(errors="replace"))
                screen.flush()
                self.busy = False


def _in_background() -> bool:
    """After `run &`, the last line belongs to the shell's prompt."""
    try:
        return os.tcgetpgrp(1) != os.getpgrp()
    except OSError:
        return False


class LiveView:
    """Composes frames: what has happened since the last one, then a status line that the next one erases."""

    def __init__(self) -> None:
        self.backlog = Backlog()
        self.messages: deque[str] = deque(maxlen=MOST_MESSAGES)
        self.flooded = False
        self._stream = Stream()
        self._rate = LineRate()
        self._status_line = ""

    def frame(self, status: Status) -> str:
        self._stream.measure()
        news = self._news(records=not status.catching_up)
        return self._redraw(news, "" if is_dumb() or _in_background() else self._describe(status))

    def last_frame(self) -> str:
        return self._redraw(self._news(records=True), "")

    def _redraw(self, news: str, status_line: str) -> str:
        if not news and status_line == self._status_line:
            return ""
        erase, self._status_line = ERASE_LINE if self._status_line else "", status_line
        return erase + news + status_line

    def _news(self, *, records: bool) -> str:
        news = ""
        while self.messages:
            news += self.messages.popleft() + "\n"
        left_out, shown = self.backlog.take() if records else (0, [])
        self.flooded = left_out > 0
        if left_out:
            news += self._stream.note(
                f"… {counted(left_out, 'record')} not shown; a pipe or -o FILE gets all"
            )
        return news + self._stream.render(shown)

    def _describe(self, status: Status) -> str:
        problems = troubles(status)
        rate = self._rate.update(status.now, status.lines)
        parts = [
            ("●", RED if problems else YELLOW if status.catching_up else GREEN),
            (f" {status.open_sessions:,} online", BOLD),
            *((f" · {problem}", RED) for problem in problems),
            *((f" · {part}", DIM) for part in progress(status, rate)),
        ]
        # The last column stays free: a line that wrapped could not be erased.
        line, room = "", self._stream.width - 1
        for text, style in parts:
            shown = fit(text, room)
            if style == DIM and shown != text:
                break
            line, room = line + self._stream.paint(shown, style), room - cells(shown)
        return line


async def stream_view(handle: Handle) -> None:
    """Stands in for the stdout sink. It ends, and the daemon with it, if the terminal goes away."""
    view, terminal, arrived = LiveView(), Terminal(), asyncio.Event()

    def receive(lines: bytes) -> None:
        view.backlog.add(lines)
        arrived.set()

    if sys.stderr.isatty():
        log.redirect(view.messages.append)
    try:
        with handle.subscribe(receive):
            while os.isatty(1):
                await asyncio.sleep(IDLE_SECONDS if view.flooded else FRAME_SECONDS)
                arrived.clear()
                if not terminal.busy and (frame := view.frame(handle.status())):
                    terminal.write(frame)
                if not view.flooded:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(IDLE_SECONDS - FRAME_SECONDS):
                            await arrived.wait()
    finally:
        log.redirect(None)
        terminal.write(view.last_frame())
        terminal.close()
