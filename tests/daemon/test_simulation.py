from collections import Counter

import pytest

from tailsess.store.store import Store
from tailsess.store.transaction import Transaction
from tests.daemon.simulation import CRASHES, simulate


def test_the_output_is_the_reference_through_every_fault():
    seen = sum(map(simulate, range(20)), Counter())
    faults = ["torn commits", "losses of unsynced output", "failed commits", "sink stalls", "clock steps"]
    assert seen.keys() >= {*faults, *(f"crashes {when}" for when in CRASHES)}


def records_of(transaction):
    values = {"sinks": transaction.values["sinks"]}
    return Transaction(values=values, records=transaction.records, records_start=transaction.records_start)


def positions_of(transaction):
    return Transaction(values={"files": transaction.values.get("files", {})})


@pytest.mark.parametrize(("part_of", "harm"), [(records_of, "repeated"), (positions_of, "missing")])
def test_committing_one_part_ahead_of_the_rest_is_caught(monkeypatch, part_of, harm):
    async def write_in_two(store, transaction, write=Store.write):
        await write(store, part_of(transaction))
        await write(store, transaction)

    monkeypatch.setattr(Store, "write", write_in_two)
    with pytest.raises(AssertionError, match=harm):
        list(map(simulate, range(100)))
