"""Notifications of changed files. They only make a poll come sooner, so it is safe to go without."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tailsess import log

STEP_MS = 50
"""How often watchfiles looks at what it has been told, which is most of the daemon's cost at rest."""
RETRY = 60.0


class Watcher:
    def __init__(self, notify: Callable[[set[str], bool], None]) -> None:
        """`notify` takes the paths, and whether any came or went."""
        self._notify = notify
        self._folders: frozenset[str] = frozenset()
        self._stop = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    def watch(self, folders: frozenset[str]) -> None:
        if folders != self._folders:
            self._stop.set()  # Cancelling would block until watchfiles' own timeout.
            self._folders, self._stop = folders, asyncio.Event()
            if folders:
                task = asyncio.create_task(self._run(folders, self._stop))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        self.watch(frozenset())
        await asyncio.gather(*self._tasks)

    async def _run(self, folders: frozenset[str], stop: asyncio.Event) -> None:
        from watchfiles import Change, awatch

        while not stop.is_set():
            try:
                async for changes in awatch(
                    *folders,
                    watch_filter=None,
                    recursive=False,
                    debounce=1,
                    step=STEP_MS,
                    stop_event=stop,
                    force_polling=False,
                    ignore_permission_denied=True,
                ):
                    came_or_went = any(change is not Change.modified for change, _ in changes)
                    self._notify({path for _, path in changes}, came_or_went)
            except Exception as error:  # Such as a name that is not UTF-8, or the kernel's limit on watches.
                log.info("no file notifications for a minute; the timer finds new lines", cause=str(error))
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), RETRY)
