"""What a stamp leaves unsaid: its zone, and the order of its day and month. Also the rarer spellings."""

import re
from datetime import datetime, timedelta, tzinfo

_EPOCH = datetime(1970, 1, 1)
_DISORDER = 300
"""In the hour that a zone repeats, a step back of more seconds than this is the clock's own."""

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
           "november", "december")  # fmt: skip
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)(?: \(?[a-z][a-z ]*\)?)?)?"
_THEN_CLOCK = rf"(?:[t ]00:00:00)?(?:,? |[t:_-]| at | - ){_CLOCK}{_ZONE}"
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[a-z]{3})[-/.](?P<day>\d\d?)" + _THEN_CLOCK,
    r"(?P<first>\d\d?)(?P<mark>[/.]|-(?=\d+-\d{4})) ?(?P<other>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)"
    + _THEN_CLOCK,
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[.,]?[-/ ]?(?P<year>\d{4}|\d\d)"
    + _THEN_CLOCK,
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})" + _THEN_CLOCK,
    rf"(?P<month>[a-z]{{3}}) (?P<day>\d\d?) {_CLOCK}{_ZONE} (?P<year>\d{{4}})",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)" + _THEN_CLOCK,
    r"(?P<year>\d{4})-?(?P<month>\d\d)-?(?P<day>\d\d)[t ]?"
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?P<fraction>[.,]\d+)?" + _ZONE,
)
_DOUBTED = "doubted"


class Calendar:
    def __init__(self, timezone: str | None, date_order: str | None) -> None:
        self.date_order = date_order
        """As given, or as shown by the first date that can be read in only one way."""
        self.repeated = 0
        """The last instant read in an hour that the zone repeats."""
        self._order_is_given = date_order is not None
        self._zone: tzinfo | None = None
        if timezone not in (None, "UTC"):
            from zoneinfo import ZoneInfo

            self._zone = ZoneInfo(str(timezone))

    def offset(self, local: int) -> tuple[int, bool]:
        """The zone's offset in seconds at a time on its clocks, and whether it holds all that minute."""
        shown = (_EPOCH + timedelta(seconds=local)).replace(tzinfo=self._zone)
        first, second = int(shown.timestamp()), int(shown.replace(fold=1).timestamp())
        if first >= second:
            return local - first, True
        self.repeated = first if first >= self.repeated - _DISORDER else second
        return local - self.repeated, False

    def respell(self, text: str) -> str:
        """The stamp in ISO 8601 or as a plain number. A ValueError completes "the time ... "."""
        if re.fullmatch(r"\d\.\d+e\+?[01]?\d|\d\.\d{9,}E\+?[01]?\d", text):
            from decimal import Decimal

            return format(Decimal(text), "f")
        spelt = " ".join(text.lower().strip("[]'").split())
        for spelling in _SPELLINGS:
            if match := re.fullmatch(_WEEKDAY + spelling, spelt, re.ASCII):
                return self._iso(match.groupdict())
        raise ValueError(_diagnosis(spelt))

    def _iso(self, parts: dict[str, str]) -> str:
        if "first" in parts:
            day, month = self._day_and_month(int(parts["first"]), int(parts["other"]), parts["mark"])
        else:
            day, month = int(parts["day"]), _month_number(parts["month"])
        year, hour = int(parts["year"]), int(parts["hour"])
        if len(parts["year"]) == 2:
            year += 1900 if year >= 69 else 2000
        if parts.get("half") and hour <= 12:
            hour = hour % 12 + (12 if parts["half"] == "p" else 0)
        clock = f"{hour:02}:{parts['minute']}:{parts['second'] or '00'}{parts['fraction'] or ''}"
        return f"{year:04}-{month:02}-{day:02}T{clock}{parts['offset'] or ('Z' if parts['zone'] else '')}"

    def _day_and_month(self, first: int, other: int, mark: str) -> tuple[int, int]:
        if first == other or (mark == "." and not self._order_is_given):
            return first, other
        if self.date_order is None:
            # Once in doubt, always: reading only the dates after the 12th would give half a result.
            self.date_order = "dmy" if first > 12 else "mdy" if other > 12 else _DOUBTED
        if self.date_order == _DOUBTED:
            raise ValueError(
                "is in a log whose day and month cannot be told apart: give --date-order dmy or mdy"
            )
        return (first, other) if self.date_order == "dmy" else (other, first)


def _month_number(month: str) -> int:
    if month.isdigit():
        return int(month)
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)), 0)


def _diagnosis(spelt: str) -> str:
    if re.fullmatch(r"\d[.,]\d+e\+\d+", spelt):
        return "was rounded by a spreadsheet: save the column as plain digits"
    if re.fullmatch(r"\d{5}([.,]\d+)?( .*)?", spelt):
        return "looks like a spreadsheet's day number: save the column as a date and time"
    if re.fullmatch(_CLOCK, spelt):
        return "has no date: name the column that holds it with --field date=NAME"
    if re.fullmatch(r"\d+[-/.]\w+[-/.]\d+", spelt):
        return "has no time of day: name the column that holds it with --field time=NAME"
    if re.search(r":\d\d [a-z]{3,5}\b", spelt):
        return "names its zone by letters, which several zones share: log an offset such as +0100"
    return "is not a date and time in a known spelling, such as 2025-03-12T10:00:00Z"
