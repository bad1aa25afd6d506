"""Standard output, a named pipe or a device: best effort, and never in the way when nobody reads."""

import asyncio
import os
import threading
from concurrent.futures import Future
from queue import SimpleQueue

from tailsess.errors import TailsessError
from tailsess.sinks.appending import write_all
from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.destination import Destination
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.sink import Feed

BATCH_BYTES = 1 << 16
STDOUT = 1

_Jobs = SimpleQueue[tuple[bytes, Future[None]] | None]


class PipeSink(BaseSink):
    def __init__(self, destination: Destination, encoder: Encoder) -> None:
        super().__init__(destination.name)
        self._path = destination.address
        self._encoder = encoder
        self._descriptor: int | None = None if self._path else STDOUT

    async def run(self, feed: Feed) -> None:
        # A thread of our own, because the program would wait at exit for an executor's blocked write.
        jobs: _Jobs = SimpleQueue()
        threading.Thread(target=self._work, args=(jobs,), daemon=True).start()
        offset = feed.cursor
        try:
            while lines := await feed.read(offset, BATCH_BYTES):
                done: Future[None] = Future()
                jobs.put((lines, done))
                try:
                    await asyncio.wrap_future(done)
                except OSError as error:
                    await self._wait_out(error)
                    continue
                offset += len(lines)
                feed.advance(offset)
                self.recovered()
        finally:
            jobs.put(None)

    async def _wait_out(self, error: OSError) -> None:
        if self._path:  # A named pipe's reader may come back.
            self.failed(describe(error))
            await self.back_off()
        elif isinstance(error, BrokenPipeError):
            raise error
        else:
            raise TailsessError(f"Cannot write to standard output: {describe(error)}.")

    def _work(self, jobs: _Jobs) -> None:
        while job := jobs.get():
            lines, done = job
            if not done.set_running_or_notify_cancel():
                continue
            try:
                if self._descriptor is None:
                    self._descriptor = os.open(self._path, os.O_WRONLY | os.O_NOCTTY)
                    self._encoder.begin()
                write_all(self._descriptor, self._encoder.encode(lines))
                done.set_result(None)
            except Exception as error:
                self._close()
                done.set_exception(error)
        self._close()

    def _close(self) -> None:
        if self._path and self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
