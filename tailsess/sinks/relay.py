"""Runs a network sink for a synchronous command, in a thread, over a feed held in memory."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager

from tailsess.config.option import SECOND
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError
from tailsess.sinks.destination import Destination
from tailsess.sinks.memory import MemoryFeed
from tailsess.sinks.setup import make_sink
from tailsess.sinks.sink import Sink

AHEAD_BYTES = 4 << 20
"""How far the command may run ahead of the sink."""


@contextmanager
def relaying(place: Destination, settings: Settings) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that takes JSON lines. Leaving waits until they have all been delivered."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    relay = _Relay(make_sink(place, settings), settings.retry_for / SECOND)

    def call(step: Coroutine[None, None, None]) -> None:
        asyncio.run_coroutine_threadsafe(step, loop).result()

    try:
        yield lambda lines: call(relay.write(lines))
        call(relay.finish())
    finally:
        call(_cancel_the_rest())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _cancel_the_rest() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class _Relay(MemoryFeed):
    def __init__(self, sink: Sink, patience: float) -> None:
        super().__init__()
        self._sink = sink
        self._patience = patience
        self._running: asyncio.Task[None] | None = None
        self._asked_for = 0
        self._progress = asyncio.Event()

    async def write(self, lines: bytes) -> None:
        if lines:
            self.append(lines)
            await self._wait_until(lambda: self.cursor + self.backlog - self._asked_for <= AHEAD_BYTES)

    async def finish(self) -> None:
        self.close()
        if self._running:
            await self._wait_until(self._running.done)

    async def read(self, offset: int, limit: int) -> bytes:
        if offset > self._asked_for:
            self._asked_for = offset
            self._progress.set()
        return await super().read(offset, limit)

    async def set_aside(self, lines: bytes) -> str:
        raise self._failure(self._sink.problem or "a record is too long for it")

    async def _wait_until(self, ready: Callable[[], bool]) -> None:
        """Gives up when the sink has not moved on for too long."""
        if not self._running:
            self._running = asyncio.create_task(self._sink.run(self))
            self._running.add_done_callback(lambda _: self._progress.set())
        while not ready() and not self._running.done():
            self._progress.clear()
            try:
                await asyncio.wait_for(self._progress.wait(), self._patience)
            except TimeoutError:
                problem = self._sink.problem or "it takes nothing more"
                raise self._failure(f"{problem} (tried for {self._patience:g} s; see --retry-for)") from None
        if self._running.done():
            self._running.result()

    def _failure(self, problem: str) -> TailsessError:
        return TailsessError(f"Cannot deliver to {self._sink.name}: {problem}.")
