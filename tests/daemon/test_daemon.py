"""The daemon's own behaviour, in virtual time."""

import asyncio
from dataclasses import replace

import pytest

from tailsess.errors import TailsessError, UsageError
from tailsess.store.database import Database
from tailsess.store.faults import Unwritable
from tailsess.store.store import Store
from tests.daemon.parts import World, numbered, virtual


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "state")


@pytest.fixture
def disk(monkeypatch):
    """Counts commits, and fails them while `full`, before or after they have taken effect."""

    class Disk:
        commits, full, takes_effect = 0, False, False

    def write(database, transaction, write=Database.write):
        Disk.commits += 1
        if not Disk.full or Disk.takes_effect:
            write(database, transaction)
        if Disk.full:
            raise Unwritable("The disk is full.")

    monkeypatch.setattr(Database, "write", write)
    return Disk


@virtual
async def test_a_restart_repeats_nothing_and_leaves_sessions_open(world):
    for first in (0, 50):
        world.write(numbered(first, first + 50))
        async with world.daemon("a"):
            await asyncio.sleep(1)
    assert world.received == {"a": numbered(0, 100)}


@virtual
async def test_without_state_a_stop_closes_everything():
    world = World(None)
    async with world.daemon("-"):
        world.write(numbered(0, 5))
        await asyncio.sleep(1)
    assert world.received["-"] == [*numbered(0, 5), b"shutdown\n"]


@virtual
async def test_without_state_a_slow_sink_may_finish_but_a_stuck_one_is_left(capsys):
    world = World(None)
    world.sink_delay = 2
    async with world.daemon("-"):
        world.write(numbered(0, 100))
        await asyncio.sleep(1)
    assert len(world.received["-"]) == 101
    world.stuck.add("-")
    async with world.daemon("-"):
        await asyncio.sleep(1)
    assert "stopped before standard output had taken every record" in capsys.readouterr().err


@virtual
async def test_the_end_of_input_waits_for_a_sink_that_is_down(world):
    world.log, world.closed, world.down = numbered(0, 30), True, {"a"}
    async with world.daemon("a"):
        await asyncio.sleep(60)
        assert not world.running.done()
        world.down.clear()
        await world.running
    assert world.received["a"] == [*numbered(0, 30), b"end_of_input\n"]


@virtual
async def test_a_deadline_wakes_it_and_rest_costs_nothing(world, disk):
    async with world.daemon("a") as daemon:
        world.stage.alarm = daemon.now() + 10_000_000
        await asyncio.sleep(9.999)
        assert not world.received
        await asyncio.sleep(0.01)
        assert world.received == {"a": [b"alarm\n"]}
        assert 0 < daemon.status().close_lag < 10_000
        await asyncio.sleep(20)
        before = (disk.commits, world.polls)
        await asyncio.sleep(600)
        assert (disk.commits, world.polls) == before


@virtual
async def test_a_dead_sink_stalls_nothing_until_its_spool_is_full(world):
    world.down.add("dead")
    async with world.daemon("dead", "alive", spool_limit=500) as daemon:
        for first in range(0, 100, 10):
            world.write(numbered(first, first + 10))
            await asyncio.sleep(1)
        assert world.received == {"alive": numbered(0, 50)}
        status = daemon.status()
        assert "dead" in status.paused
        assert status.bytes_behind["log"] + status.sinks[0].backlog == 1000
        world.down.clear()
        await asyncio.sleep(5)
        assert daemon.status().paused is None
    assert world.received == {"alive": numbered(0, 100), "dead": numbered(0, 100)}


@virtual
async def test_a_backlog_stops_growing_before_it_fills_the_disk(world, monkeypatch):
    async def is_nearly_full(store):
        return nearly_full

    monkeypatch.setattr(Store, "is_nearly_full", is_nearly_full)
    monkeypatch.setattr("tailsess.daemon.reader.DISK_RESERVE", 200)
    nearly_full, world.down = True, {"a"}
    async with world.daemon("a") as daemon:
        for first in range(0, 100, 10):
            world.write(numbered(first, first + 10))
            await asyncio.sleep(1)
        assert "nearly filled the disk" in daemon.status().paused
        assert world.acknowledged < 50
        nearly_full = False
        await asyncio.sleep(3)
        assert world.acknowledged == 100


@pytest.mark.parametrize("takes_effect", [False, True])
@virtual
async def test_a_full_disk_pauses_and_nothing_uncommitted_is_seen(world, disk, takes_effect):
    seen = []
    async with world.daemon("a") as daemon:
        await asyncio.sleep(1)
        disk.full, disk.takes_effect = True, takes_effect
        with daemon.subscribe(seen.append):
            world.write(numbered(0, 30))
            await asyncio.sleep(5)
            world.write(numbered(30, 60))
            await asyncio.sleep(5)
            assert (world.received, seen, world.acknowledged) == ({}, [], 0)
            assert daemon.status().paused == "The disk is full."
            assert daemon.stuck_for() < 10_000
            disk.full = False
            await asyncio.sleep(5)
    assert world.received["a"] == b"".join(seen).splitlines(True) == numbered(0, 60)


@virtual
async def test_a_stop_on_a_full_disk_is_an_error_that_loses_nothing(world, disk):
    async def fill_and_stop():
        async with world.daemon("a"):
            disk.full = True
            world.write(numbered(0, 30))
            await asyncio.sleep(1)

    with pytest.raises(TailsessError, match="disk is full"):
        await fill_and_stop()
    assert asyncio.get_running_loop().time() < 1 + 5
    disk.full = False
    async with world.daemon("a"):
        await asyncio.sleep(1)
    assert world.received["a"] == numbered(0, 30)


@virtual
async def test_a_failed_round_is_never_committed(world):
    async def commit_constantly(handle):
        while True:
            await handle.commit()

    world.log = [*numbered(0, 25), b"poison\n"]
    with pytest.raises(OSError, match="Input/output"):
        async with world.daemon("a", services=[commit_constantly]):
            await asyncio.sleep(1)
    world.log.pop()
    async with world.daemon("a"):
        await asyncio.sleep(1)
    assert sorted(set(world.received["a"])) == numbered(0, 25)


@virtual
async def test_a_stuck_sink_cannot_delay_a_stop(world):
    world.log, world.stuck = numbered(0, 30), {"a"}
    async with world.daemon("a"):
        await asyncio.sleep(1)
    assert asyncio.get_running_loop().time() < 1 + 4
    world.stuck.clear()
    async with world.daemon("a"):
        await asyncio.sleep(1)
    assert world.received["a"] == numbered(0, 30)


@virtual
async def test_adding_and_removing_sinks_repeats_nothing(world):
    for first, output in ((0, "a"), (10, "ab"), (20, "b"), (30, "ab")):
        async with world.daemon(*output):
            world.write(numbered(first, first + 10))
            await asyncio.sleep(1)
    assert world.received == {"a": numbered(0, 20) + numbered(30, 40), "b": numbered(10, 40)}


@virtual
async def test_a_corrected_destination_gets_what_the_mistyped_one_did_not(world):
    world.log, world.down = numbered(0, 30), {"tpyo"}
    async with world.daemon("good", "tpyo") as daemon:
        await asyncio.sleep(1)
        await daemon.reload(replace(daemon.settings, output=("good", "typo")))
        world.write(numbered(30, 40))
        await asyncio.sleep(1)
    assert world.received == {"good": numbered(0, 40), "typo": numbered(0, 40)}


@virtual
async def test_reloads_in_the_middle_of_a_backlog_lose_and_repeat_nothing(world):
    world.log = numbered(0, 3000)
    async with world.daemon("a") as daemon:
        for change in ({"logs": ("x",)}, {"logs": ("y",), "rules": "bad"}, {"listen": "127.0.0.1:1"}):
            await asyncio.sleep(0.05)
            settings = replace(daemon.settings, **change)
            if change.keys() == {"logs"}:
                await daemon.reload(settings)
            else:
                with pytest.raises(UsageError, match=r"bad rules|listen takes a restart"):
                    await daemon.reload(settings)
        assert world.acknowledged < 3000
        await asyncio.sleep(5)
        assert daemon.settings.logs == ("x",)
    assert world.received["a"] == numbered(0, 3000)


@virtual
async def test_callers_share_a_commit(world, disk):
    async with world.daemon("a") as daemon:
        world.stage.records = b"event\n"
        before = disk.commits
        await asyncio.gather(*(daemon.commit() for _ in range(100)))
        assert disk.commits - before <= 2
        assert world.store.values("sinks")[""] == (6).to_bytes(8)


@virtual
async def test_a_service_stops_the_daemon_by_returning_or_raising(world):
    async def quit_soon(handle):
        await asyncio.sleep(1)

    async def fail(handle):
        raise TailsessError("no port")

    async with world.daemon("a", services=[quit_soon]):
        await world.running
    with pytest.raises(TailsessError, match="no port"):
        async with world.daemon("a", services=[fail]):
            await asyncio.sleep(1)


@virtual
async def test_a_closed_pipe_stops_it_quietly(world):
    world.log, world.sink_error = numbered(0, 5), BrokenPipeError()
    async with world.daemon("-"):
        assert await world.running is None
