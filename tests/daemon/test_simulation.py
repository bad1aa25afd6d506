from collections import Counter

import pytest

from tailsess.daemon.committer import Committer
from tailsess.store.store import Store
from tailsess.store.transaction import Transaction
from tests.daemon.simulation import CRASHES, simulate


def test_the_output_is_the_reference_through_every_fault():
    seen = sum(map(simulate, range(20)), Counter())
    faults = ["torn commits", "losses of unsynced output", "failed commits", "sink stalls", "clock steps"]
    assert all(seen[fault] for fault in [*faults, *(f"crashes {when}" for when in CRASHES)])


def deliver_before_committing(monkeypatch):
    write = Committer._write

    async def release_first(committer, transaction, records):
        outbox = committer.outbox
        outbox.add_to(transaction, records)
        outbox.release(records)
        await write(committer, transaction, b"")
        transaction.records = b""

    monkeypatch.setattr(Committer, "_write", release_first)


def commit_positions_apart(monkeypatch):
    write = Store.write

    async def positions_first(store, transaction):
        await write(store, Transaction(values={"files": transaction.values.get("files", {})}))
        await write(store, transaction)

    monkeypatch.setattr(Store, "write", positions_first)


@pytest.mark.parametrize("mistake", [deliver_before_committing, commit_positions_apart])
def test_a_wrong_commit_order_is_caught(monkeypatch, mistake):
    mistake(monkeypatch)
    with pytest.raises(AssertionError, match=r"missing|a session was|a record was"):
        list(map(simulate, range(100)))
