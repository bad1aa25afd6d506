from tailsess.assemble import reconfigure
from tailsess.config.load import load_settings
from tests.reference import Hit
from tests.sessions.driver import T0, Driver, brief, hit


def crowd(time, count):
    return [Hit(T0 + time, f"10.0.{number >> 8}.{number & 255}") for number in range(count)]


def test_a_commit_costs_what_changed():
    driver = Driver(live=True)
    driver.feed(crowd(0, 2000))
    everything = len(driver.commit().journal)
    driver.feed(crowd(1, 2))
    assert 0 < len(driver.commit().journal) < everything / 500
    idle = driver.commit()
    assert (idle.journal, idle.values) == (b"", {})


def test_the_journal_stays_bounded_and_keeps_sessions_that_never_change():
    driver = Driver(live=True)
    driver.feed(crowd(0, 3000))
    for second in range(300):
        driver.feed(crowd(second, 300))
        driver.commit()
    assert len(driver.journal) < 200
    driver.restart()
    assert sorted(record["requests"] for record in driver.finish()) == [1] * 2700 + [301] * 300


def test_a_closed_session_is_forgotten():
    driver = Driver(live=True)
    driver.feed([hit(0), hit(0)])
    driver.commit()
    driver.wait(2000)
    assert driver.pipeline.engine.table.newest == {}
    driver.restart()
    assert brief(driver.finish()) == [(1, 2)]


def test_a_new_key_closes_the_open_sessions():
    driver = Driver(live=True)
    driver.feed([hit(0), hit(1)])
    (closed,) = driver.restart(key="ip")
    assert (closed["reason"], closed["agent"], closed["requests"]) == ("shutdown", "Demo/1", 2)
    assert driver.restart(key="ip") == []


def test_a_new_timeout_applies_to_the_open_sessions():
    for change in ("restart", "reload"):
        driver = Driver(live=True)
        driver.feed([hit(0), hit(1)])
        if change == "restart":
            driver.restart(timeout="30")
        else:
            reconfigure(driver.pipeline, load_settings({"timeout": "30"}, {}))
        assert driver.wait(31) == []
        assert brief(driver.wait(1)) == [(1, 2)]
