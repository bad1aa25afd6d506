"""When to commit, and in what order its steps go."""

import asyncio
from collections import deque
from collections.abc import Callable

from tailsess import log
from tailsess.config.option import SECOND
from tailsess.daemon.clock import Alarm, Clock
from tailsess.daemon.intake import Intake
from tailsess.store import outbox
from tailsess.store.faults import Unwritable
from tailsess.store.store import Store
from tailsess.store.transaction import Transaction

LEISURE = SECOND
"""How long a change that nobody waits for may stay uncommitted. A crash only repeats that much reading."""
BATCH_SIZE = 4 << 20
"""While catching up, records gather for that long too, or until there are this many bytes of them."""
QUIET_LEISURE = 10 * SECOND
"""After a round without lines, when at most a file's name has changed."""
AHEAD = 150_000
RETRY_SECONDS = 1.0


class Committer:
    def __init__(self, store: Store, intake: Intake, clock: Clock) -> None:
        self._store = store
        self._intake = intake
        self._clock = clock
        self._alarm = Alarm(clock)
        self._next_done = asyncio.Event()
        self._records: list[bytes] = []
        self._deadline: int | None = None
        self.outbox = outbox.Outbox(store, store.values(outbox.SPACE), self)
        self.gathered = 0
        """Bytes of records that wait for a commit to begin."""
        self.listeners: list[Callable[[bytes], None]] = []
        self.progress = asyncio.Event()
        """Set when records move on, so that there may be room for more."""
        self.problem: str | None = None
        self.writing_since: int | None = None
        self.lags: deque[int] = deque(maxlen=500)

    def after_round(self, *, hurry: bool, quiet: bool = False, deadline: int | None = None) -> None:
        """Take the stage's new records. `deadline` is when they fell due, if the clock closed them."""
        if records := self._intake.take_records():
            self._records.append(records)
            self.gathered += len(records)
            self._deadline = self._deadline or deadline
        at_once = self.gathered >= (1 if hurry else BATCH_SIZE)
        self._alarm.set(self._clock.now() + (0 if at_once else QUIET_LEISURE if quiet else LEISURE))

    def expect_records(self, due: int) -> None:
        """Get other changes out of the way first, so that the commit which records wait for is small."""
        if due - AHEAD > self._clock.now():
            self._alarm.set(due - AHEAD)

    def cursor_moved(self) -> None:
        self.progress.set()
        self._alarm.set(self._clock.now() + LEISURE)

    async def commit(self) -> None:
        """Return once all that has happened so far is durable."""
        self._alarm.set(0)
        await self._next_done.wait()

    async def run(self) -> None:
        while True:
            await self._alarm.wait()
            await self._commit_once()

    async def _commit_once(self) -> None:
        """The commit order. docs/guarantees.md says what a crash after each step leads to."""
        # 1. Take positions, open sessions and closed records, all as of the same line.
        async with self._intake.between_rounds:
            transaction = self._intake.changes()
            records = b"".join([*self._records, self._intake.take_records()])
            done, deadline = self._begin_next()
        # 2. Make them durable together. Reading goes on meanwhile.
        await self._write(transaction, records)
        # 3. Only now may anyone see the records, or a sender forget its lines.
        self.outbox.release(transaction.records)
        self._intake.committed()
        if records:
            for listener in list(self.listeners):
                listener(records)
        if deadline:
            self.lags.append(self._clock.now() - deadline)
        done.set()
        self.progress.set()

    def _begin_next(self) -> tuple[asyncio.Event, int | None]:
        """Whatever happens from now on belongs to the commit after this one."""
        current = self._next_done, self._deadline
        self._next_done, self._deadline = asyncio.Event(), None
        self._records, self.gathered = [], 0
        self._alarm.reset()
        self.progress.set()
        return current

    async def _write(self, transaction: Transaction, records: bytes) -> None:
        while True:
            self.outbox.add_to(transaction, records)
            if transaction.is_empty():
                return
            self.writing_since = self._clock.now()
            try:
                await self._store.write(transaction)
                break
            except Unwritable as error:
                if not self.problem:
                    log.error("cannot save the state; reading waits until it can", cause=str(error))
                self.problem = str(error)
            finally:
                self.writing_since = None
            await asyncio.sleep(RETRY_SECONDS)
        if self.problem:
            log.info("the state can be saved again")
            self.problem = None
