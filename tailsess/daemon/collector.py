"""Keeping Python's garbage collector from walking a million open sessions while one of them is due."""

import asyncio
import gc
from collections.abc import Callable

FEW_SESSIONS = 20_000
CHECK_SECONDS = 60
LONGEST_WAIT = 60
"""In checks. Sessions form no cycles, but connections and exceptions do, and those must go in the end."""


async def collect_garbage(open_sessions: Callable[[], int]) -> None:
    """Leave young objects to Python, and do full collections when they are cheap, or else hourly."""
    gc.freeze()
    gc.set_threshold(5000, 5, 2**31 - 1)
    gc.enable()
    while True:
        for _ in range(LONGEST_WAIT):
            await asyncio.sleep(CHECK_SECONDS)
            if open_sessions() <= FEW_SESSIONS:
                break
        gc.collect()
