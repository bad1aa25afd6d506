"""What runs beside the daemon (the HTTP server, a terminal view), and what it may ask of it."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

from tailsess.status import Status

if TYPE_CHECKING:
    from tailsess.sessions.pipeline import Pipeline


class Handle(Protocol):
    """For use on the daemon's event loop only."""

    @property
    def pipeline(self) -> "Pipeline":
        """To look at. It stays the same object through a reload."""

    def now(self) -> int:
        """Microseconds since 1970, on a clock that never steps."""

    def status(self) -> Status: ...

    async def commit(self) -> None:
        """Return once every change that extensions have made so far is durable. Callers share one commit.

        Waits for as long as the disk is full, and is safe to cancel.
        """

    def subscribe(self, listener: Callable[[bytes], None]) -> AbstractContextManager[None]:
        """Within the context, call `listener` with the JSON lines of each commit. It must not block."""


Service = Callable[[Handle], Coroutine[Any, Any, None]]
"""Starts once the state is restored and before any line is read; cancelled after the last session closes.

If it returns, the daemon stops as on a signal. If it raises, the daemon stops with that error.
"""
