import random
import statistics
from collections import Counter
from datetime import datetime

import pytest

from tailsess.analytics import summary
from tailsess.analytics.ledger import JOURNAL_ENTRIES
from tailsess.analytics.periods import DAY, HOUR
from tailsess.errors import TailsessError, UsageError
from tests.analytics.logs import GOOGLEBOT, MIDNIGHT, SECOND, Hit, Rig, address, traffic

START = MIDNIGHT * SECOND


def naive(hits, records, start, end):
    hits = [hit for hit in hits if start <= hit.time * SECOND < end]
    pages = [hit for hit in hits if hit.agent != GOOGLEBOT and hit.is_page()]
    begun = [r for r in records if start <= datetime.fromisoformat(r["start"]).timestamp() * SECOND < end]
    people = [record for record in begun if not record["bot"]]
    return {
        "unique_users": len({hit.ip for hit in pages}),
        "impressions": len(pages),
        "clicks": sum(hit.referrer != "-" for hit in pages),
        "requests": len(hits),
        "bot_requests": sum(hit.agent == GOOGLEBOT for hit in hits),
        "sessions": len(people),
        "bounces": sum(record["pages"] == 1 for record in people),
        "suspect_sessions": sum(bool(record["suspect"]) for record in people),
        "bot_sessions": len(begun) - len(people),
    }


def assert_like(counts, expected):
    assert {name: getattr(counts, name) for name in expected} == expected


@pytest.mark.parametrize("seed", range(3))
def test_hours_days_and_ranges_equal_a_naive_count_through_crashes(seed):
    dice, hits = random.Random(seed), traffic(seed, 1500, hours=70)
    rig, records, done, committed = Rig(), [], 0, 0
    while done < len(hits):
        step = dice.choice([1, 3, 20, 200])
        rig.feed(hits[done : done + step])
        done += step
        if dice.random() < 0.6 or done >= len(hits):
            rig.commit()
            committed = done
        elif dice.random() < 0.4:
            records += rig.records
            rig, done = Rig(rig), committed
    rig.finish()
    records += rig.records

    ledger = Rig(rig).ledger
    for hour in range(START, START + 73 * HOUR, HOUR):
        assert_like(ledger.hour_counts(hour), naive(hits, records, hour, hour + HOUR))
    for first, last in (0, 24), (3, 9), (20, 30), (5, 60), (0, 96):
        start, end = START + first * HOUR, START + last * HOUR
        assert_like(summary.merged(ledger.parts(start, end)).counts(), naive(hits, records, start, end))


def test_statistics_equal_those_of_the_records():
    rig = Rig()
    rig.feed(traffic(7, 2000, hours=30))
    rig.finish()
    found = rig.overview(window=0).statistics
    people = [record for record in rig.records if not record["bot"]]
    durations = sorted(record["duration"] for record in people)

    assert found.duration.mean == pytest.approx(statistics.fmean(durations))
    assert found.duration.variance == pytest.approx(statistics.pvariance(durations))
    assert found.duration.median == statistics.median_low(durations)
    assert found.duration.quantiles["0.9"] == pytest.approx(
        durations[-(-len(durations) * 9 // 10) - 1], rel=0.01
    )
    bars = found.duration.histogram
    assert (bars[0].count, bars[1].count) == (durations.count(0), sum(0 < d <= 10 for d in durations))
    assert sum(bar.count for bar in bars) == len(people)
    assert found.bounce_rate == sum(r["pages"] == 1 for r in people) / sum(r["pages"] > 0 for r in people)
    for field, ranked in ("entry", found.entries), ("exit", found.exits), ("referrer", found.referrers):
        assert {one.name: one.count for one in ranked} == Counter(r[field] for r in people if r[field])
    assert [(one.name, one.count) for one in found.bots] == [("Googlebot", len(rig.records) - len(people))]


def test_a_late_line_and_a_post_join_an_hour_that_has_left_memory():
    rig = Rig()
    rig.feed([Hit(MIDNIGHT + hour * 3600) for hour in range(100)])
    rig.commit()
    assert rig.ledger.hour_counts(START).impressions == 1
    rig.feed([Hit(MIDNIGHT + 5), Hit(MIDNIGHT + 6, "192.0.2.2")])
    rig.figures.hourly.post(START, b"someone", True)
    rig.feed([Hit(MIDNIGHT + hour * 3600) for hour in range(100, 200)])
    rig.commit()
    for ledger in rig.ledger, Rig(rig).ledger:
        assert_like(ledger.hour_counts(START), {"unique_users": 3, "impressions": 3, "clicks": 1})


def test_a_commit_writes_only_what_is_new_and_the_journal_stays_short():
    rig, sizes = Rig(), []
    rig.feed([Hit(MIDNIGHT, address(number)) for number in range(3000)])
    rig.commit()
    for number in range(2 * JOURNAL_ENTRIES + 50):
        rig.figures.hourly.post(START, b"%d" % number, False)
        changes = rig.commit().values
        sizes.append(sum(len(value or b"") for values in changes.values() for value in values.values()))
        assert len(rig.values["hourly"]) <= JOURNAL_ENTRIES
    assert sum(size > 200 for size in sizes) == 2
    assert Rig(rig).ledger.hour_counts(START).unique_users == 3000 + len(sizes)
    assert not rig.commit().values


def test_scattered_stamps_go_to_the_archive_and_leave_the_present_alone():
    rig = Rig()
    strays = [Hit(number * 500 * 3600, address(number)) for number in range(500)]
    rig.feed([Hit(MIDNIGHT), *strays, Hit(-5), Hit(MIDNIGHT + 1)])
    rig.commit()
    assert sum(map(len, rig.values["hourly"].values())) < 5000
    assert rig.ledger.hour_counts(START).requests == 2
    assert rig.overview(window=0).statistics.total.requests == 502


def test_definitions_can_be_replaced_and_still_leave_bots_out():
    rig = Rig(impression="status = 404", click="path like '/buy%'")
    rig.feed(
        [
            Hit(MIDNIGHT, address(1), referrer="https://a.example/"),
            Hit(MIDNIGHT, address(2), status=404),
            Hit(MIDNIGHT, address(3), "/buy/1"),
            Hit(MIDNIGHT, address(3), "/buy/2"),
            Hit(MIDNIGHT, address(4), "/buy/1", agent=GOOGLEBOT),
        ]
    )
    rig.commit()
    assert_like(rig.ledger.hour_counts(START), {"unique_users": 2, "impressions": 1, "clicks": 2})


def test_a_person_and_a_bot_can_share_a_key():
    rig = Rig(key="ip")
    rig.feed([Hit(MIDNIGHT, agent=GOOGLEBOT), Hit(MIDNIGHT + 1), Hit(MIDNIGHT + 2, agent=GOOGLEBOT)])
    rig.commit()
    assert_like(rig.ledger.hour_counts(START), {"unique_users": 1, "impressions": 1, "bot_requests": 2})


def test_a_bad_definition_names_its_flag():
    with pytest.raises(UsageError, match="--click"):
        Rig(click="path = ")


def test_profiles_count_a_line_once_and_sub_sessions_not_at_all(tmp_path):
    (rules := tmp_path / "rules").write_text(
        """
        @Session("by_address") select ip as _pk_ from Request(path != '/nobody');
        @Session("by_agent") select agent as _pk_ from Request(path != '/nobody');
        @SubSession("by_path") select path as _pk_ from Request;
        """
    )
    rig = Rig(rules=str(rules))
    rig.feed([Hit(MIDNIGHT, address(1)), Hit(MIDNIGHT, address(2)), Hit(MIDNIGHT, address(3), "/nobody")])
    assert len(rig.overview().online.sessions) == 3
    rig.finish()
    assert any("parent" in record for record in rig.records)
    assert_like(
        rig.ledger.hour_counts(START), {"requests": 3, "impressions": 3, "unique_users": 2, "sessions": 3}
    )


def test_anonymized_users_stay_the_same_from_day_to_day():
    rig = Rig(anonymize="hash")
    rig.feed([Hit(MIDNIGHT + day * 86400, address(number)) for day in range(3) for number in range(5)])
    rig.finish()
    assert len({record["ip"] for record in rig.records}) == 15
    assert rig.overview().statistics.total.unique_users == 5


@pytest.mark.parametrize("mode", ["mask", "hash"])
def test_anonymized_users_are_stored_under_the_secret(mode):
    def stored(secret):
        rig = Rig(anonymize=mode, anonymize_secret=secret * 32)
        rig.feed([Hit(MIDNIGHT)])
        rig.commit()
        return rig.ledger.tally(HOUR, START).pack().hashes

    assert stored("a") == stored("a") != stored("b")


def test_a_forgotten_day_does_not_come_back_from_the_journal():
    rig = Rig()
    rig.feed([Hit(MIDNIGHT), Hit(MIDNIGHT + 86400)])
    rig.commit()
    rig.ledger.forget_day(START)
    rig.commit()
    ledger = Rig(rig).ledger
    assert (
        list(ledger.counts(HOUR, 0, START + 9 * DAY))
        == list(ledger.counts(DAY, 0, START + 9 * DAY))
        == [START + DAY]
    )


def test_figures_of_another_release_stop_the_start():
    rig = Rig()
    rig.feed([Hit(MIDNIGHT)])
    rig.commit()
    rig.values["hourly"] = {
        n: v.replace(b"version\x01", b"version\x02") for n, v in rig.values["hourly"].items()
    }
    with pytest.raises(TailsessError, match="newer release"):
        Rig(rig)
