from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.traffic import MONTHS
from tailsess.formats.batch import FRACTIONAL
from tests.formats.support import NOON, plan_for, read, read_chunks


def stamps(*texts, **options):
    return read("ip\ttime", *(f"a\t{text}" for text in texts), **options)


@pytest.mark.parametrize(
    ("text", "after_noon"),
    [
        ("12/Mar/2025:17:45:00 +0545", 0),
        ("2025-03-12T08:30:00.25-03:30", 250_000),
        ("2025-03-12 13:00:00,123456789+01", 123_456),
        ("2025-03-12 12:00:00 +0000 UTC", 0),
        ("1741780800", 0),
        ("1741780800.5", 500_000),
        ("1.7417808005e+09", 500_000),
        ("1741780800001", 1000),
        ("1741780800000001", 1),
        ("1741780800000001999", 1),
        ("20250312120000", 0),
        ("2025/3/12 12:00", 0),
        ("12.03.2025 12:00:00", 0),
        ("Wed, 12 Mar 2025 12:00:00 GMT", 0),
        ("March 12, 2025 12:00:00 PM", 0),
        ("Wed Mar 12 12:00:00 2025", 0),
    ],
)
def test_spellings(text, after_noon):
    [row] = stamps(text).rows
    assert (row["at"] - NOON, bool(row["flags"] & FRACTIONAL)) == (after_noon, after_noon > 0)


@given(st.datetimes(datetime(1001, 1, 1), datetime(8998, 1, 1)), st.integers(-1439, 1439))
def test_any_instant_agrees_with_the_standard_library(local, minutes):
    moment = local.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    clf = f"{moment:%d}/{MONTHS[moment.month - 1]}/{moment:%Y:%H:%M:%S.%f %z}"
    expected = (moment - datetime.fromisoformat("1970-01-01T00:00Z")) // timedelta(microseconds=1)
    assert stamps(moment.isoformat(), clf).column("at") == [expected] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2025-02-29 12:00:00", "not a real date"),
        ("2025-03-12 24:00:00", "not a real date"),
        ("17-06-30 12:00:00", "known spelling"),
        ("2025-03-12", "no time of day"),
        ("12:00:00", "no date"),
        ("1.74178E+12", "rounded by a spreadsheet"),
        ("45728.50001", "spreadsheet's day number"),
        ("2025-03-12 12:00:00 IST", "by letters"),
        ("12/03/2025 12:00:00", "--date-order"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    [explanation] = stamps(text).explanations
    assert cause in explanation


def test_day_and_month_are_never_guessed():
    assert not stamps("12/03/2025 12:00", "13/03/2025 12:00").rows
    assert stamps("13/02/2025 12:00", "12/03/2025 12:00").column("at")[1] == NOON
    assert stamps("2/13/25 12:00", "3/12/25 12:00").column("at")[1] == NOON
    assert stamps("12/03/2025 12:00", date_order="dmy").column("at") == [NOON]


@pytest.mark.parametrize(
    ("day", "clock", "minutes"),
    [
        ("2025-03-30", ["01:55", "03:05"], [0, 10]),
        ("2025-10-26", ["01:55", "02:20", "02:59", "02:01", "02:58", "02:30", "03:00"], None),
    ],
)
def test_daylight_saving_leaves_no_gap_even_across_restarts(day, clock, minutes):
    lines = [b"ip,time\n", *(f"a,{day} {time}:00\n".encode() for time in clock)]
    times = read_chunks(lines, plan_for(timezone="Europe/Berlin"), restart=True).column("at")
    # In the autumn, 02:58 is a line from the first of the two hours, written late.
    assert [(time - times[0]) // 60_000_000 for time in times] == (minutes or [0, 25, 64, 66, 63, 95, 125])


def test_w3c_is_in_utc_whatever_the_zone():
    reading = read("#Fields: date time c-ip", "2025-03-12 12:00:00 a", timezone="Asia/Tokyo")
    assert reading.column("at") == [NOON]
