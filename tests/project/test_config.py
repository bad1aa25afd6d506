import pytest

from tailsess.config.load import load_settings
from tailsess.config.option import duration
from tailsess.errors import UsageError
from tailsess.log import BURST, RepeatLimiter


@pytest.mark.parametrize(
    ("spelt", "seconds"),
    [("90", 90), (90, 90), ("90S", 90), ("500ms", 0.5), ("0.45s", 0.45), ("1H30m", 5400), ("1d", 86400)],
)
def test_durations(spelt, seconds):
    assert duration(spelt) == seconds * 1_000_000


@pytest.mark.parametrize("spelt", ["", "-5", "1h30", "1.2.3", "5w", "nan", True, "99999999d"])
def test_what_is_no_duration(spelt):
    with pytest.raises(ValueError, match="expected a duration"):
        duration(spelt)


def test_flags_override_variables_which_override_the_file(tmp_path):
    (tmp_path / "c.toml").write_text('timeout = 1\nlateness = 1\nmax-duration = 1\nkey = ["ip", "user"]')
    environ = {"TAILSESS_CONFIG": str(tmp_path / "c.toml"), "TAILSESS_TIMEOUT": "2", "TAILSESS_LATENESS": "2"}
    settings = load_settings({"timeout": "3"}, environ)
    assert (settings.timeout, settings.lateness, settings.max_duration) == (3e6, 2e6, 1e6)
    assert settings.key == ("ip", "user")


def test_every_problem_is_listed_at_once(tmp_path):
    (tmp_path / "c.toml").write_text('timeuot = 1\nemit = "visits"')
    environ = {"TAILSESS_KYE": "ip", "TAILSESS_SERVICE_HOST": "set by Kubernetes"}
    with pytest.raises(UsageError) as raised:
        load_settings({"config": str(tmp_path / "c.toml"), "timeout": "0"}, environ)
    hints = ["did you mean timeout?", "did you mean TAILSESS_KEY?", "expected one of sessions", "above zero"]
    assert all(hint in problem for hint, problem in zip(hints, raised.value.problems, strict=True))


def test_repeated_messages_are_held_back_and_then_counted():
    now = [0.0]
    limiter = RepeatLimiter(lambda: now[0])
    assert [limiter.admit("a") for _ in range(BURST + 2)] == [0] * BURST + [None] * 2
    assert limiter.admit("b") == 0
    now[0] = 61
    assert limiter.admit("a") == 2
