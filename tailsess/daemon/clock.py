"""The daemon's time, all of it taken from the event loop so that a test can supply its own."""

import asyncio
import time
from collections.abc import Callable

from tailsess.config.option import SECOND


class Clock:
    """Reads as microseconds since 1970, but does not follow the system clock when that is set."""

    def __init__(self, system_time: Callable[[], float] = time.time) -> None:
        self._loop = asyncio.get_running_loop()
        self._system_time = system_time
        self._offset = round((system_time() - self._loop.time()) * SECOND)

    def now(self) -> int:
        return round(self._loop.time() * SECOND) + self._offset

    def step(self) -> int:
        """The whole seconds by which the system clock has since been set ahead, or the machine has slept."""
        return round(self._system_time() - self.now() / SECOND)


class Alarm:
    """Rings at the earliest time it has been set for since it last rang."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._rung = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0

    def set(self, due: int) -> None:
        if self._rung.is_set() or (self._timer and self._due <= due):
            return
        self._cancel_timer()
        if (delay := due - self._clock.now()) <= 0:
            self._rung.set()
        else:
            self._due = due
            self._timer = asyncio.get_running_loop().call_later(delay / SECOND, self._rung.set)

    async def wait(self) -> None:
        await self._rung.wait()

    def reset(self) -> None:
        self._cancel_timer()
        self._rung.clear()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
