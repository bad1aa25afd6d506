import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from librt.strings import BytesWriter

from tailsess.formats.reader import write_text
from tailsess.sessions import spelling
from tests.sessions.driver import Driver, hit, replayed


def written(write, value):
    out = BytesWriter()
    write(out, value)
    return json.loads(out.getvalue().decode())


@given(st.binary(min_size=1, max_size=30))
def test_any_bytes_become_a_json_string(text):
    assert written(write_text, text) == text.decode(errors="backslashreplace")


@given(st.integers(spelling.EARLIEST_TIME, spelling.LATEST_TIME), st.sampled_from([1, 1000, 10**6]))
def test_times_and_durations_read_back(time, resolution):
    time -= time % resolution
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=time)
    assert datetime.fromisoformat(written(spelling.TimeWriter().write, time)) == moment
    assert written(spelling.write_seconds, time % 10**12) == time % 10**12 / 10**6


def test_a_session_record():
    first = hit(0, path="/a?token=1", referrer="https://example.net/r?q=1")
    (record,) = replayed([first, hit(1, path="/a.css"), hit(2, path="/b"), hit(3, path="/c", status=500)])
    assert [len(bytes.fromhex(record.pop(name))) for name in ("id", "visitor")] == [12, 12]
    assert record == {
        "type": "session", "ip": "192.0.2.1", "agent": "Demo/1", "host": None,
        "start": "2017-07-14T02:40:00Z", "end": "2017-07-14T02:40:03Z", "duration": 3,
        "requests": 4, "pages": 2, "bytes": 40, "errors": 1, "entry": "/a", "exit": "/b",
        "referrer": "https://example.net/r", "bot": None, "bot_kind": None, "suspect": None,
        "reason": "end_of_input",
    }  # fmt: skip


def test_an_id_depends_on_the_opening_line_alone():
    alone, longer, other = replayed([hit(0)]), replayed([hit(-5, 2), hit(0), hit(9)]), replayed([hit(1)])
    assert alone[0]["id"] == longer[1]["id"] != other[0]["id"]
    assert alone[0]["visitor"] == other[0]["visitor"] != longer[0]["visitor"]


@pytest.mark.parametrize(
    ("agent", "bot", "kind"),
    [
        ("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Googlebot", "search"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)", "GPTBot", "ai"),
        ("Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)", "UptimeRobot", "monitor"),
        ("Wget/1.21", "wget", "tool"),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0", None, None),
    ],
)
def test_crawlers_are_named_even_when_the_agent_is_not_in_the_key(agent, bot, kind):
    (record,) = replayed([hit(0, agent=agent)], key="ip")
    assert (record["bot"], record["bot_kind"]) == (bot, kind)


@pytest.mark.parametrize(
    ("hits", "suspect"),
    [
        ([hit(0, path="/robots.txt")], "robots_txt"),
        ([hit(0, path="/robots.txt", agent="curl/8.5.0")], None),
        ([hit(0, path="/a.css")] + [hit(n // 2) for n in range(30)], "pace"),
        ([hit(n * 20) for n in range(30)], "no_assets"),
        ([hit(0, path="/a.css")] + [hit(n * 20) for n in range(30)], None),
    ],
)
def test_behaviour_marks(hits, suspect):
    assert [record["suspect"] for record in replayed(hits)] == [suspect]


def test_a_field_that_the_format_lacks_is_pointed_out_once():
    driver = Driver(ignore="pth = '/health'")
    driver.feed([hit(0)])
    driver.feed([hit(1)])
    assert [notice.details["fields"] for notice in driver.notices] == ["pth"]


def test_a_path_parameter_does_not_make_an_asset_a_page():
    assert replayed([hit(0, path="/a.png;jsessionid=1"), hit(1, path="/a;b.png")])[0]["pages"] == 1
