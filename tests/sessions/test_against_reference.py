"""The engine against sort-then-cut, for any chunking, disorder and restart."""

import random
from collections import Counter

import pytest

from tailsess.sessions.chunk import Progress
from tests import reference
from tests.sessions.driver import T0, Driver, hit, replayed

SEEDS = range(150)


def scenario(seed):
    """Tiny terms and few visitors, so that bridging, cutting and ties are common."""
    rng = random.Random(seed)
    terms = {"timeout": rng.choice([1, 3, 10]), "max_duration": rng.choice([None, 2, 7, 25])}
    lateness = rng.choice([0, 1, 2, 5, 15])
    hits, now = [], 0
    for number in range(rng.randrange(1, 70)):
        now += rng.choice([0, 0, 1, 1, 1, 2, 3, 4, 11, 40])
        path = rng.choice([f"/{number}", f"/{number}?q=1", "/a.css"])
        status, referrer = rng.choice([200, 200, 304, 404]), f"https://example.net/{number}#top"
        hits.append(hit(now, rng.randrange(3), path=path, status=status, size=number, referrer=referrer))
    hits.sort(key=lambda one: one.time + rng.uniform(0, lateness))
    flags = terms | {"lateness": lateness, "max_duration": terms["max_duration"] or "off"}
    return rng, hits, terms, flags


def pieces(rng, hits):
    while hits:
        size = rng.choice([1, 1, 2, 5, 20])
        yield hits[:size]
        hits = hits[size:]


def spoil(rng, hits):
    """Stray dates, very late lines and a clock that is set back."""
    spoilt, shift = [], 0
    for one in hits:
        shift -= rng.choice([500, 20]) * (rng.random() < 0.03)
        error = rng.choice([-T0, -30, -8, 8, 30, T0]) * (rng.random() < 0.15)
        spoilt.append(one._replace(time=max(one.time + shift + error, 0)))
    return spoilt


@pytest.mark.parametrize("first_seed", SEEDS[::50])
def test_disorder_within_the_lateness_gives_the_sorted_logs_sessions(first_seed):
    for seed in range(first_seed, first_seed + 50):
        _, hits, terms, flags = scenario(seed)
        assert reference.comparable(replayed(hits, **flags)) == reference.sessions(hits, **terms), seed


@pytest.mark.parametrize("spoilt", [False, True])
def test_chunking_and_restarts_change_no_byte(spoilt):
    for seed in SEEDS:
        rng, hits, _, flags = scenario(seed)
        hits = spoil(rng, hits) if spoilt else hits
        flags["emit"] = "sessions,begins,requests"
        driver = Driver(**flags)
        for piece in pieces(rng, hits):
            driver.feed(piece)
            rng.choice([driver.commit, driver.restart, driver.commit])()
        assert driver.finish() == replayed(hits, **flags), seed


def test_every_request_of_a_spoilt_log_is_in_one_session_that_began_before_it():
    for seed in SEEDS:
        rng, hits, _, flags = scenario(seed)
        records = replayed(spoil(rng, hits), emit="sessions,begins,requests", max_sessions=4, **flags)
        open_now, closed = Counter(), 0
        for record in records:
            if record["type"] == "begin":
                open_now[record["session"]] = 0
            elif record["type"] == "request":
                assert record["session"] in open_now, seed
                open_now[record["session"]] += 1
            else:
                assert open_now.pop(record["id"]) == record["requests"], seed
                closed += record["requests"]
        assert (closed, open_now) == (len(hits), Counter()), seed
        assert len({record["id"] for record in records}) == len(records), seed


def test_streams_merge_by_time():
    for seed in SEEDS:
        rng, hits, terms, flags = scenario(seed)
        hits = [one._replace(path="/", referrer=None) for one in hits]  # Ties between files have no order.
        logs = {"a": [], "b": [], "c": []}
        for one in hits:
            logs[rng.choice("aabc")].append(one)
        driver = Driver(**flags)
        unread = {name: pieces(rng, log) for name, log in logs.items()}
        for name in logs:
            driver.feed([], name, drain=False)
        while awaited := driver.pipeline.awaited():
            name = rng.choice(awaited)
            piece = next(unread[name], [])
            driver.feed(piece, name, Progress.MORE if piece else Progress.FINISHED)
        assert reference.comparable(driver.finish()) == reference.sessions(hits, **terms), seed


def test_live_equals_replay():
    for seed in SEEDS:
        rng, hits, terms, flags = scenario(seed)
        written = sorted((one.time + rng.uniform(0, flags["lateness"] + 0.99), one) for one in hits)
        driver, now = Driver(live=True, **flags), written[0][0]
        for when, one in written:
            driver.wait(when - now)
            driver.feed([one])
            now = when
            if rng.random() < 0.1:
                driver.restart()
        driver.wait(100)
        in_log_order = [one for _, one in written]
        assert reference.comparable(driver.records) == reference.sessions(in_log_order, **terms), seed
        assert {r["id"] for r in driver.records} == {r["id"] for r in replayed(in_log_order, **flags)}, seed


def test_order_is_by_deadline_then_by_first_appearance():
    for seed in SEEDS:
        _, hits, terms, flags = scenario(seed)
        hits.sort(key=lambda one: one.time)
        wait = terms["timeout"] + flags["lateness"]

        def rank(visit, wait=wait, hits=hits):
            deadline = visit[-1].time + wait
            return (min(deadline, hits[-1].time), hits.index(visit[0]))

        visits = sorted(reference.cut(hits, terms["timeout"], None), key=rank)
        records = replayed(hits, **flags | {"max_duration": "off"})
        assert [r["referrer"] + "#top" for r in records] == [visit[0].referrer for visit in visits], seed
