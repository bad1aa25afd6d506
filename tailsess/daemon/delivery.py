"""The sinks, each running as a task on its own feed."""

import asyncio
from collections.abc import Callable

from tailsess import log
from tailsess.daemon.clock import Clock
from tailsess.sinks.sink import Sink
from tailsess.status import SinkStatus
from tailsess.store.outbox import Outbox

GRACE = 2_500_000


class Delivery:
    def __init__(self, outbox: Outbox, clock: Clock, ended: Callable[[asyncio.Task[None]], None]) -> None:
        """`ended` hears of a sink that stops before it is asked to, or fails."""
        self._outbox = outbox
        self._clock = clock
        self._ended = ended
        self._tasks: dict[asyncio.Task[None], Sink] = {}

    def start(self, sinks: list[Sink]) -> None:
        self._outbox.serve([sink.name for sink in sinks])
        self._tasks = {}
        for sink in sinks:
            feed = self._outbox.feeds[sink.name]
            feed.ended = False
            task = asyncio.create_task(sink.run(feed))
            task.add_done_callback(self._on_done)
            self._tasks[task] = sink

    def _on_done(self, task: asyncio.Task[None]) -> None:
        if task.cancelled():
            return
        if task.exception() or not self._outbox.feeds[self._tasks[task].name].ended:
            self._ended(task)

    async def drain(self, asked: Callable[[], int | None]) -> None:
        """End the feeds, and let the sinks deliver their backlogs until `GRACE` after a stop is `asked`.

        With state, what a sink leaves stays in the outbox, so a failing one is not waited for. Without, it
        would be lost, so a sink is given for as long as it makes progress.
        """
        for feed in self._outbox.feeds.values():
            feed.finish()
        durable = bool(self._outbox.store.folder)
        backlog, progressed = -1, 0
        while waiting := [task for task in self._tasks if not task.done()]:
            if not durable and backlog != self._outbox.backlog:
                backlog, progressed = self._outbox.backlog, self._clock.now()
            if (since := asked()) is not None:
                if durable and all(self._tasks[task].problem for task in waiting):
                    break
                if self._clock.now() > max(since, progressed) + GRACE:
                    if backlog > 0:
                        log.warning("stopped before standard output had taken every record", bytes=backlog)
                    break
            await asyncio.wait(waiting, timeout=0.1)
        await self.cancel()

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def statuses(self) -> tuple[SinkStatus, ...]:
        feeds = [(sink, self._outbox.feeds[sink.name]) for sink in self._tasks.values()]
        return tuple(SinkStatus(sink.name, feed.unsent, sink.problem, feed.refused) for sink, feed in feeds)
