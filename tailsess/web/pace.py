"""Long work on the daemon's loop, done so that sessions still close on time."""

import asyncio
from collections.abc import Callable
from time import thread_time
from typing import TypeVar

T = TypeVar("T")

_SLICE_SECONDS = 0.002


class Pace:
    """Steps take turns, however many clients ask, and rest for twice as long as they work."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._worked = 0.0

    async def step(self, work: Callable[[], T]) -> T:
        async with self._turn:
            if self._worked >= _SLICE_SECONDS:
                await asyncio.sleep(2 * self._worked)
                self._worked = 0.0
            began = thread_time()
            try:
                return work()
            finally:
                self._worked += thread_time() - began
