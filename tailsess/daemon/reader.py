"""When to read: at once while behind, in paced rounds while live, and not at all without room for records."""

import asyncio

from tailsess import log
from tailsess.config.option import SECOND
from tailsess.daemon.clock import Alarm, Clock
from tailsess.daemon.committer import BATCH_SIZE, Committer
from tailsess.daemon.intake import Intake, Outcome
from tailsess.store.store import DISK_RESERVE, Store

PACE = 20_000
"""The least time between rounds on a busy log. Each round and its commit have a fixed cost to spread."""
RECHECK = 100_000
"""How soon to ask again when a source is neither at its end nor has anything to give."""
BEHIND = SECOND
"""Not to have reached the end for this long is to be catching up."""
MEMORY_SPOOL = 16 << 20


class Reader:
    def __init__(self, intake: Intake, committer: Committer, store: Store, clock: Clock) -> None:
        self._intake = intake
        self._committer = committer
        self._store = store
        self._clock = clock
        self._alarm = Alarm(clock)
        self._earliest = 0
        self._last_deadline_round = 0
        self._behind_since: int | None = 0
        self.spool_limit = MEMORY_SPOOL
        self.paused: str | None = None
        self.reading_since: int | None = None

    @property
    def catching_up(self) -> bool:
        return self._behind_since is not None and self._clock.now() - self._behind_since > BEHIND

    def wake(self) -> None:
        self._alarm.set(self._earliest)

    async def run(self) -> None:
        """Until every source is exhausted. May be cancelled between rounds, and run again."""
        while True:
            await self._wait_for_room()
            outcome = await self._round()
            if outcome.exhausted:
                self._behind_since = None
                return
            if outcome.at_end:
                if self.catching_up:
                    await self._committer.commit()
                self._behind_since = None
                if (due := self._intake.stage.next_tick()) is not None:
                    self._alarm.set(max(due, self._last_deadline_round + PACE))
                    self._committer.expect_records(due)
                await self._alarm.wait()
            elif outcome.moved:
                await asyncio.sleep(0)
            else:
                self._alarm.set(self._clock.now() + RECHECK)
                await self._alarm.wait()

    async def _round(self) -> Outcome:
        began = self.reading_since = self._clock.now()
        self._alarm.reset()
        self._earliest = began + PACE
        due = self._intake.stage.next_tick()
        try:
            outcome = await self._intake.read_round()
        finally:
            self.reading_since = None
        if not outcome.at_end and self._behind_since is None:
            self._behind_since = began
        live = not self.catching_up
        if fell_due := due is not None and due <= self._clock.now():
            self._last_deadline_round = began
        # Records wait for the end of a burst, which is a few rounds away, but not for the end of a backlog.
        overdue = live and began - (self._behind_since or began) > PACE
        self._committer.after_round(
            hurry=outcome.at_end or overdue,
            quiet=not outcome.moved,
            deadline=due if fell_due and live else None,
        )
        return outcome

    async def _wait_for_room(self) -> None:
        committer = self._committer
        while True:
            committer.progress.clear()
            self._report(await self._spool_problem())
            if not (self.paused or committer.problem or committer.gathered >= 2 * BATCH_SIZE):
                return
            try:
                async with asyncio.timeout(1):  # Nothing announces that a disk has room again.
                    await committer.progress.wait()
            except TimeoutError:
                await self._intake.read_round(paused=True)
                committer.after_round(hurry=False)

    async def _spool_problem(self) -> str | None:
        outbox = self._committer.outbox
        limit = self.spool_limit if self._store.folder else min(self.spool_limit, MEMORY_SPOOL)
        if outbox.backlog >= (limit * 0.9 if self.paused else limit):
            cause = "has reached the spool limit"
        elif outbox.backlog > DISK_RESERVE // 2 and await self._store.is_nearly_full():
            cause = "has nearly filled the disk"
        else:
            return None
        return f"the backlog of {max(outbox.feeds.values(), key=lambda feed: feed.backlog).name} {cause}"

    def _report(self, problem: str | None) -> None:
        # Without state the only sink is stdout, and a slow pipe is nothing to warn of.
        if self._store.folder and bool(problem) != bool(self.paused):
            if problem:
                log.warning("reading is paused; nothing is dropped", cause=problem)
            else:
                log.info("reading goes on")
        self.paused = problem
