"""The click path: a session's first pages, in the order of their stamps."""

# Compiled by mypyc.

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i64

from tailsess.formats.batch import PAGE, Request
from tailsess.formats.reader import decode
from tailsess.sessions.extension import Extension
from tailsess.sessions.session import Session

if TYPE_CHECKING:
    from tailsess.sessions.engine import Engine

LONGEST_STEP: Final = 256
_NOTE: Final = "enrich.path"
"""One flat list of time, path, time, path: every open session has it, so it has to be small."""


def click_path(session: Session) -> list[str]:
    """Empty if click paths are not being recorded."""
    return [decode(path) for path in session.notes().get(_NOTE, ())[1::2]]


class ClickPaths(Extension):
    def __init__(self, most_pages: int) -> None:
        super().__init__(_NOTE)
        self.sees_requests = True
        self._most_items: i64 = 2 * most_pages

    def joined(self, engine: "Engine", session: Session, request: Request) -> None:
        if not request.flags() & PAGE:
            return
        steps: list[Any] = session.notes().setdefault(_NOTE, [])
        time = request.time()
        place: i64 = len(steps)
        while place and steps[place - 2] > time:
            place -= 2
        if place < self._most_items:
            steps.insert(place, time)
            steps.insert(place + 1, request.path()[:LONGEST_STEP])
            if len(steps) > self._most_items:
                del steps[self._most_items :]

    def closing(self, engine: "Engine", session: Session, extra: dict[str, Any]) -> bool:
        extra["click_path"] = click_path(session)
        return True
