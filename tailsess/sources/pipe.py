"""Standard input, and pipes given by name. They have no position: nothing is read again after a crash."""

import asyncio
import os
import select
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress

from tailsess.errors import TailsessError
from tailsess.formats.lines import LineCutter
from tailsess.sessions.chunk import Chunk, Progress
from tailsess.sources.source import FULL_BUFFER, Round, block_size

STDIN = "-"


class PipeSource:
    def __init__(self, path: str) -> None:
        self.space = "stdin" if path == STDIN else f"pipe:{path}"
        self._path = path
        self._label = "standard input" if path == STDIN else path
        self._descriptor: int | None = None
        self._cutter = LineCutter()
        self._progress = Progress.AT_END

    async def open(self, saved: Mapping[str, bytes], wake: Callable[[], None]) -> None:
        self._loop, self._wake = asyncio.get_running_loop(), wake
        try:
            self._descriptor = self._open()
        except OSError as error:
            raise TailsessError(f"Cannot read {self._label}: {error.strerror}.") from None
        # Non-blocking mode would also apply to whoever shares standard input, so ask before each read.
        self._poller = select.poll()
        self._poller.register(self._descriptor, select.POLLIN)
        wake()

    async def poll(self, wanted: Callable[[str], bool]) -> Round:
        if self._descriptor is None:
            return Round([], at_end=True, exhausted=True)
        before, block = self._progress, b""
        if wanted(self.space):
            block, self._progress = self._read(self._descriptor)
        elif self._poller.poll(0):
            self._progress = Progress.MORE
        lines, too_long = self._cutter.feed(block) if block else (b"", 0)
        if self._progress is Progress.FINISHED:
            lines, too_long = self._cutter.finish()
            await self.close()
        elif self._progress is Progress.AT_END:
            with suppress(PermissionError):  # A file cannot be waited for, and never needs to be.
                self._loop.add_reader(self._descriptor, self._on_readable)
        news = block or self._progress is not before
        chunks = [Chunk(self.space, self._label, lines, self._progress, too_long=too_long)] if news else []
        return Round(chunks, self._progress is not Progress.MORE, self._progress is Progress.FINISHED)

    def changes(self) -> dict[str, bytes | None]:
        return {}

    def committed(self) -> None:
        pass

    def bytes_behind(self) -> dict[str, int]:
        return {}

    async def close(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def _open(self) -> int:
        if self._path == STDIN:
            return os.dup(0)
        # Holding a named pipe's other end keeps it from ending each time its writer restarts.
        named = os.path.lexists(target := os.path.realpath(self._path)) and stat.S_ISFIFO(
            os.stat(target).st_mode
        )
        both_ends = named and os.access(self._path, os.W_OK)
        return os.open(self._path, (os.O_RDWR if both_ends else os.O_RDONLY) | os.O_NONBLOCK)

    def _read(self, descriptor: int) -> tuple[bytes, Progress]:
        if not self._poller.poll(0):
            return b"", Progress.AT_END
        if not (block := os.read(descriptor, block_size(1))):
            return b"", Progress.FINISHED
        return block, Progress.MORE if len(block) >= FULL_BUFFER or self._poller.poll(0) else Progress.AT_END

    def _on_readable(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
        self._wake()
