"""Open sessions as a journal: each entry holds the sessions that changed, so a commit costs what changed.

The layouts here are part of the state format. An entry is MessagePack: the orders of the sessions that
closed, the orders of those that changed, and the latter's records.
"""

# Compiled by mypyc.

from collections.abc import Iterable
from typing import Any, Final

from msgspec import Raw
from msgspec.msgpack import Decoder, decode, encode
from mypy_extensions import i64

from tailsess.formats.batch import Batch, Request, extract
from tailsess.sessions.bots import bot_named
from tailsess.sessions.engine import Engine
from tailsess.sessions.session import Held, Rare, Session, in_order, shared

_ENTRY: Final = Decoder(tuple[list[int], list[int], list[Raw]])
_SLACK_RECORDS: Final = 10_000
_LEAST_SWEEP_STEP: Final = 500


class Journal:
    """When most records are out of date, a sweep saves every open session again, a few with each entry.

    The entries from before a finished sweep can go.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.next_number: i64 = 0
        self.keep_from: i64 = 0
        self._records: i64 = 0
        """How many the kept entries hold."""
        self._records_before_sweep: i64 = 0
        self._sweep_from: i64 = -1
        self._unswept: list[list[Session]] = []
        self._swept_in_slot: i64 = 0
        engine.changed = []

    def write(self) -> bytes:
        """The entry numbered `next_number - 1`, or nothing if no session has changed."""
        changed = self.engine.changed
        if not changed:
            return b""
        self._sweep(max(_LEAST_SWEEP_STEP, len(changed)))
        self.engine.changed = []
        closed: list[int] = []
        orders: list[int] = []
        records: list[object] = []
        for session in changed:
            session.changed = False
            if not session.closed:
                session.saved = True
                orders.append(session.order)
                records.append(_pack(session))
            elif session.saved:
                closed.append(session.order)
        self._records += len(closed) + len(orders) + 1
        self.next_number += 1
        return encode([closed, orders, records])

    def _sweep(self, step: i64) -> None:
        if self._sweep_from < 0:
            if self._records <= 2 * self.engine.table.size + _SLACK_RECORDS:
                return
            self._sweep_from, self._records_before_sweep = self.next_number, self._records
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
                self.engine.touch(slot[self._swept_in_slot])
                step -= 1
            self._swept_in_slot += 1
        if not self._unswept:
            self.keep_from, self._sweep_from = self._sweep_from, -1
            self._records -= self._records_before_sweep

    def read(self, newest_first: Iterable[tuple[int, bytes]]) -> None:
        """Reopen the sessions. The engine's timelines must have been restored."""
        seen: set[int] = set()
        sessions: list[Session] = []
        children: list[tuple[Session, int]] = []
        for number, entry in newest_first:
            self.next_number = max(self.next_number, number + 1)
            self.keep_from = number
            closed, orders, records = _ENTRY.decode(entry)
            self._records += len(closed) + len(orders) + 1
            seen.update(closed)
            for index, order in enumerate(orders):
                if order not in seen:
                    seen.add(order)
                    sessions.append(_unpack(order, decode(records[index]), children))
        seen.clear()
        if children:
            by_order: dict[int, Session] = {session.order: session for session in sessions}
            for child, parent_order in children:
                child.more().parent = by_order[parent_order]
        for session in in_order(sessions):
            self.engine.table.add(session, session.requests > 0)
            self.engine.schedule(session, self.engine.time.numbered(session.timeline))


def pack_requests(requests: list[Request]) -> list[object]:
    batch = extract(requests)
    return [batch.data, batch.rows, batch.keys, batch.fields]


def unpack_requests(packed: list[Any]) -> Batch:
    return Batch(packed[0], packed[1], packed[2], packed[3])


def _pack(s: Session) -> list[object]:
    bot, rare = s.bot, s.rare
    return [
        s.key, s.opening, s.first, s.last - s.first, s.requests, s.pages, s.size, s.errors, s.flags,
        s.entry, s.entry_time - s.first, s.exit, s.exit_time - s.first, s.referrer, s.timeline, s.lane,
        None if bot is None else [bot.name, bot.kind],
        None if rare is None else _pack_rare(s, rare),
    ]  # fmt: skip


def _pack_rare(session: Session, rare: Rare) -> list[object]:
    held, parent = session.held(), rare.parent
    return [
        rare.timeout,
        rare.notes,
        None if parent is None else parent.order,
        [one.order for one in held],
        pack_requests([one.request for one in held]) if held else None,
    ]


def _unpack(order: i64, record: list[Any], children: list[tuple[Session, int]]) -> Session:
    first: i64 = record[2]
    s = Session(record[0], order, first)
    s.saved = True
    s.opening, s.last, s.requests, s.pages = record[1], first + i64(record[3]), record[4], record[5]
    s.size, s.errors, s.flags = record[6], record[7], record[8]
    s.entry, s.entry_time = shared(record[9]), first + i64(record[10])
    s.exit, s.exit_time = shared(record[11]), first + i64(record[12])
    s.referrer, s.timeline, s.lane = shared(record[13]), record[14], record[15]
    if record[16] is not None:
        s.bot = bot_named(record[16][0], record[16][1])
    if record[17] is not None:
        timeout, notes, parent_order, held_orders, held = record[17]
        s.more().timeout = timeout
        s.more().notes = notes
        if parent_order is not None:
            children.append((s, parent_order))
        if held is not None:
            batch = unpack_requests(held)
            for index, held_order in enumerate(held_orders):
                s.hold(Held(Request(batch, index), held_order))
    return s
