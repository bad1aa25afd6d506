"""The program's own log, on stderr: readable on a terminal, JSON otherwise, with repeats rate-limited."""

import sys
import time
from collections.abc import Callable, MutableMapping
from functools import cache
from typing import Any

from tailsess.text import printable

BURST = 10
WINDOW_SECONDS = 60.0

Event = MutableMapping[str, Any]


class RepeatLimiter:
    """Lets each message through `BURST` times a window; the next to pass says how many were held back."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: dict[str, tuple[float, int]] = {}

    def admit(self, message: str) -> int | None:
        """None to drop the message, else how many like it were dropped."""
        now, dropped = self._clock(), 0
        opened, seen = self._windows.get(message, (now, 0))
        if now - opened >= WINDOW_SECONDS:
            opened, seen, dropped = now, 0, max(0, seen - BURST)
        self._windows[message] = (opened, seen + 1)
        return dropped if seen < BURST else None


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


_limiter = RepeatLimiter()
_write: Callable[[str], None] = _to_stderr


def redirect(write: Callable[[str], None] | None) -> None:
    """Hand finished lines to a view that owns the screen; None goes back to stderr."""
    global _write
    _write = write or _to_stderr


def info(message: str, /, **details: object) -> None:
    """`message` is a constant, because repeats are told by it. What varies goes in `details`."""
    emit("info", message, details)


def warning(message: str, /, **details: object) -> None:
    emit("warning", message, details)


def error(message: str, /, **details: object) -> None:
    emit("error", message, details)


def emit(level: str, message: str, details: dict[str, object]) -> None:
    dropped = 0 if level == "debug" else _limiter.admit(message)  # Rules ask for these one by one.
    if dropped is not None:
        repeats = {"repeats_dropped": dropped} if dropped else {}
        _write(getattr(_logger(), level)(message, **details, **repeats))


def _defuse(_logger: object, _level: str, event: Event) -> Event:
    return {name: printable(value) if isinstance(value, str) else value for name, value in event.items()}


@cache
def _logger() -> Any:
    # Imported at the first message: it takes longer than a small replay does.
    import os

    # structlog loads Rich, if it can, for tracebacks that we never log. That is 5 MB of a daemon at rest.
    hides_rich = sys.modules.setdefault("rich", None) is None  # type: ignore[arg-type]
    try:
        import structlog
    finally:
        if hides_rich:
            del sys.modules["rich"]
    from structlog.processors import JSONRenderer, TimeStamper, add_log_level

    render: list[Any] = [TimeStamper("iso"), JSONRenderer(default=str)]
    if sys.stderr.isatty():
        colours = not os.environ.get("NO_COLOR")
        console = structlog.dev.ConsoleRenderer(colors=colours, sort_keys=False, pad_event_to=0)
        render = [TimeStamper("%H:%M:%S", utc=False), _defuse, console]
    return structlog.wrap_logger(structlog.ReturnLogger(), [add_log_level, *render])
