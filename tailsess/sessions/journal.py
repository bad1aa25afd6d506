"""Open sessions as a journal: each entry holds the sessions that changed, so a commit costs what changed.

The layout is part of the state format. An entry is a run of records, each a session's order and a kind.
Unless it says that the session closed, a 32-bit length follows, then its progress, and perhaps its origin.
"""

# Compiled by mypyc.

from collections.abc import Iterable
from typing import Final

from librt.strings import BytesWriter, read_u32_le, write_u32_le
from mypy_extensions import i64, u8

from tailsess.sessions.engine import Engine
from tailsess.sessions.packing import Cursor, put_number, put_origin, put_progress, read_origin, read_progress
from tailsess.sessions.session import Session, in_order

_CLOSED: Final = 0
_PROGRESS: Final = 1
_WHOLE: Final = 2

_WHOLE_WEIGHT: Final = 4
"""About how many other records take the room of a whole one."""
_SLACK_WEIGHT: Final = 40_000
_LEAST_SWEEP_STEP: Final = 500


class Journal:
    """When most records are out of date, a sweep saves every open session again, a few with each entry.

    The entries from before a finished sweep can go.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.next_number: i64 = 0
        self.keep_from: i64 = 0
        self._weight: i64 = 0
        """Of the records in the kept entries."""
        self._weight_before_sweep: i64 = 0
        self._sweep_from: i64 = -1
        self._unswept: list[list[Session]] = []
        self._swept_in_slot: i64 = 0
        engine.changed = []

    def write(self) -> bytes:
        """The entry numbered `next_number - 1`, or nothing if no session has changed."""
        changed = self.engine.changed
        if not changed:
            return b""
        self._sweep(max(_LEAST_SWEEP_STEP, len(changed) // 2))
        self.engine.changed = []
        out = BytesWriter()
        for session in changed:
            session.changed = False
            if session.saved or not session.closed:
                self._put(out, session)
        self.next_number += 1
        return out.getvalue()

    def _put(self, out: BytesWriter, session: Session) -> None:
        kind: i64 = _CLOSED if session.closed else _PROGRESS if session.origin_saved else _WHOLE
        self._weight += _WHOLE_WEIGHT if kind == _WHOLE else 1
        put_number(out, session.order << 2 | kind)
        if kind == _CLOSED:
            return
        write_u32_le(out, 0)
        start: i64 = len(out)
        put_progress(out, session)
        if kind == _WHOLE:
            put_origin(out, session)
        session.saved = session.origin_saved = True
        size = len(out) - start
        for place in range(4):
            out[start - 4 + place] = u8(size >> 8 * place & 0xFF)

    def save_again(self, session: Session) -> None:
        """Put the whole session in the next entry."""
        session.origin_saved = False
        self.engine.touch(session)

    def _sweep(self, step: i64) -> None:
        if self._sweep_from < 0:
            if self._weight <= 2 * _WHOLE_WEIGHT * self.engine.table.size + _SLACK_WEIGHT:
                return
            self._sweep_from, self._weight_before_sweep = self.next_number, self._weight
            # A slot keeps its sessions after it leaves the wheel, so this misses none and copies none.
            for timeline in self.engine.time.all():
                self._unswept.extend(timeline.wheel.slots.values())
        while self._unswept and step:
            slot = self._unswept[-1]
            if self._swept_in_slot == len(slot):
                self._unswept.pop()
                self._swept_in_slot = 0
                continue
            if not slot[self._swept_in_slot].closed:
                self.save_again(slot[self._swept_in_slot])
                step -= 1
            self._swept_in_slot += 1
        if not self._unswept:
            self.keep_from, self._sweep_from = self._sweep_from, -1
            self._weight -= self._weight_before_sweep

    def read(self, newest_first: Iterable[tuple[int, bytes]]) -> None:
        """Reopen the sessions. The engine's timelines must have been restored."""
        found: dict[int, Session | None] = {}
        children: list[tuple[Session, int]] = []
        for number, entry in newest_first:
            self.next_number = max(self.next_number, number + 1)
            self.keep_from = number
            self._read_entry(Cursor(entry), found, children)
        for child, parent_order in children:
            child.more().parent = found[parent_order]
        sessions = [session for session in found.values() if session is not None]
        found.clear()
        for session in in_order(sessions):
            self.engine.table.add(session, session.requests > 0)
            self.engine.schedule(session, self.engine.time.numbered(session.timeline))

    def _read_entry(
        self, cursor: Cursor, found: dict[int, Session | None], children: list[tuple[Session, int]]
    ) -> None:
        while cursor.at < len(cursor.data):
            head = cursor.number()
            order, kind = head >> 2, head & 3
            self._weight += _WHOLE_WEIGHT if kind == _WHOLE else 1
            if kind == _CLOSED:
                found[order] = None
                continue
            end = cursor.at + 4 + i64(read_u32_le(cursor.data, cursor.at))
            cursor.at += 4
            if order not in found:
                session = found[order] = Session(b"", order, 0)
                session.saved = True
                if parent_order := read_progress(cursor, session):
                    children.append((session, parent_order))
                self._complete(session, cursor, kind)
            elif kind == _WHOLE and (newer := found[order]) is not None and not newer.origin_saved:
                read_progress(cursor, Session(b"", order, 0))  # Out of date.
                self._complete(newer, cursor, kind)
            cursor.at = end

    def _complete(self, session: Session, cursor: Cursor, kind: i64) -> None:
        if kind == _WHOLE:
            read_origin(cursor, session)
            session.origin_saved = True
