"""Log time, the wall clock, and stamps that are out of step with both."""

import pytest

from tailsess.sessions.chunk import Progress
from tailsess.sessions.timekeeper import CLOCKS_DISAGREE, STEPS_BACK
from tests import reference
from tests.sessions.driver import SECOND, T0, WALL, Driver, brief, hit, replayed

HOUR = 3600
STEADY = [hit(second, second % 3) for second in range(0, 6000, 400)]


def test_a_gap_of_exactly_the_timeout_stays_in_the_session():
    assert brief(replayed([hit(0), hit(1800), hit(3601)])) == [(1, 2), (1, 1)]


def test_reasons():
    hits = [hit(0, 2), hit(0), hit(10), hit(20), hit(21), hit(30)]
    reasons = [record["reason"] for record in replayed(hits, timeout=10, max_duration=20)]
    assert reasons == ["timeout", "max_duration", "end_of_input"]


def test_a_quiet_log_closes_its_sessions_on_time_and_not_before():
    driver = Driver(live=True)
    driver.feed([hit(0, 1), hit(0, 2), hit(10, 2)])
    assert driver.wait(1850.999) == []
    assert brief(driver.wait(0.001)) == [(1, 1)]
    assert brief(driver.wait(10)) == [(2, 2)]
    assert driver.pipeline.next_tick() is None


def test_lines_found_at_start_up_are_as_old_as_their_file():
    driver = Driver(live=True)
    driver.feed([hit(0)], written=WALL - 1800 * SECOND)
    assert driver.wait(60) == []
    assert brief(driver.wait(1)) == [(1, 1)]


def test_a_slow_backlog_splits_nothing():
    driver = Driver(live=True)
    for one in STEADY:
        driver.feed([one], progress=Progress.MORE)
        driver.wall += 5 * HOUR * SECOND
    assert reference.comparable(driver.finish()) == reference.sessions(STEADY)


@pytest.mark.parametrize("stray_time", [0, T0 + 3 * HOUR, 4_070_908_800])
@pytest.mark.parametrize("place", range(0, len(STEADY) + 1, 3))
def test_one_stray_date_changes_no_other_session(stray_time, place):
    stray = hit(0, 99)._replace(time=stray_time)
    hits = [*STEADY[:place], stray, *STEADY[place:]]
    assert reference.comparable(replayed(hits)) == reference.sessions(hits)


@pytest.mark.parametrize("stray_time", [0, 4_070_908_800])
def test_a_stray_date_does_not_hold_its_file_back_in_a_merge(stray_time):
    stray = hit(0, 99)._replace(time=stray_time)
    driver = Driver()
    driver.feed([STEADY[0], stray, *STEADY[2::2]], "a", Progress.FINISHED, drain=False)
    driver.feed(STEADY[1::2], "b", Progress.FINISHED)
    assert reference.comparable(driver.finish()) == reference.sessions([*STEADY, stray])


@pytest.mark.parametrize("stray_time", [0, 4_070_908_800])
def test_live_a_stray_session_closes_a_timeout_after_it_was_read(stray_time):
    driver = Driver(live=True)
    driver.feed([hit(0), hit(1)])
    driver.wait(100)
    driver.feed([hit(0, 99)._replace(time=stray_time)])
    driver.wait(1000)
    driver.feed([hit(1101)])
    assert driver.wait(860) == []
    assert brief(driver.wait(1)) == [(99, 1)]
    assert brief(driver.wait(1000)) == [(1, 3)]


def test_files_joined_newest_first_give_whole_sessions_and_a_warning():
    days = [[one._replace(time=one.time - day * 24 * HOUR) for one in STEADY] for day in range(70)]
    hits = [one for day in days for one in day]
    driver = Driver()
    driver.feed(hits, progress=Progress.FINISHED)
    assert reference.comparable(driver.finish()) == reference.sessions(hits)
    assert driver.pipeline.counts.late == len(hits) - len(STEADY)
    assert [(n.message, n.details["line"]) for n in driver.notices] == [(STEPS_BACK, len(STEADY) + 1)]


def test_sessions_keep_closing_after_time_steps_back():
    driver = Driver()
    driver.feed([hit(100 * HOUR, 0), hit(100 * HOUR, 0)])
    driver.feed([hit(minute * 60, minute % 250) for minute in range(1000)])
    assert driver.pipeline.engine.table.visits < 40


def test_a_log_sorted_newest_first_gives_whole_sessions():
    hits = [hit(second, second % 7) for second in range(0, 40_000, 100) if second % 9000 < 5000][::-1]
    assert reference.comparable(replayed(hits)) == reference.sessions(hits)


def test_after_a_clock_is_set_back_lines_stop_counting_as_late():
    driver = Driver(live=True)
    driver.feed([hit(5 * HOUR, 2), hit(5 * HOUR, 2)])
    for minute in range(60):
        driver.feed([hit(minute * 60)])
        driver.wait(60)
    driver.wait(HOUR)
    assert brief(driver.records) == [(2, 2), (1, 60)]
    assert driver.pipeline.counts.late < 40


@pytest.mark.parametrize("skew", [300, 2 * HOUR, -2 * HOUR])
@pytest.mark.parametrize("second_source_starts", [0, 5])
def test_live_sources_whose_clocks_disagree_each_give_whole_sessions(skew, second_source_starts):
    driver = Driver(live=True)
    for step in range(10):
        driver.feed([hit(step * 1700), hit(step * 1700)], "a")
        driver.wait(800)
        if step >= second_source_starts:
            driver.feed([hit(step * 1700 + 800 + skew, 2)] * 2, "b")
        assert driver.wait(900) == []
    driver.wait(1000)
    assert sorted(brief(driver.records)) == [(1, 20), (2, 20 - 2 * second_source_starts)]
    assert CLOCKS_DISAGREE in [notice.message for notice in driver.notices]


def test_an_idle_source_holds_nothing_back():
    driver = Driver(live=True)
    driver.feed([hit(0, 2)], "idle")
    assert brief(driver.feed([hit(0), hit(2 * HOUR, 3), hit(2 * HOUR, 3)])) == [(1, 1)]


def test_a_late_line_joins_its_session_or_opens_one_that_others_can_join():
    driver = Driver()
    driver.feed([hit(9000), hit(9000), hit(8000), hit(100), hit(9001), hit(110), hit(9002)])
    assert brief(driver.finish()) == [(1, 2), (1, 5)]
    assert driver.pipeline.counts.late == 3


def test_past_the_cap_the_nearest_deadline_is_evicted():
    records = replayed([hit(0, 1), hit(1, 2), hit(2, 1), hit(3, 3)], max_sessions=2)
    assert brief(records) == [(2, 1), (1, 2), (3, 1)]
    assert records[0]["reason"] == "evicted"
