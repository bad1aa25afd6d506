"""Time stamps as servers write them: CLF, ISO 8601, and counts since 1970."""

# Compiled by mypyc.

from typing import Final, final

from mypy_extensions import i64

from tailsess.config.option import SECOND
from tailsess.formats.batch import FRACTIONAL
from tailsess.formats.dates import Calendar
from tailsess.formats.numbers import digits, is_digit, skip_digits
from tailsess.formats.reader import DATE, TIME, Reader, decode, equals
from tailsess.formats.scan import byte_at

UNREADABLE: Final[i64] = -(1 << 61)
MISSING: Final[i64] = UNREADABLE - 1

_MONTHS: Final = b"JanFebMarAprMayJunJulAugSepOctNovDec"
_MONTH_LENGTHS: Final = bytes((0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31))


@final
class Stamps:
    def __init__(self, calendar: Calendar, utc: bool) -> None:
        self.flags: i64 = 0
        self.problem = ""
        """Why the last stamp was unreadable."""
        self._calendar = calendar
        self._utc = utc
        self._date_text = b""
        self._time_text = b""
        self._time: i64 = MISSING
        self._minute: i64 = MISSING
        self._minute_offset: i64 = 0

    def read(self, line: Reader) -> i64:
        """Microseconds since 1970, `MISSING` or `UNREADABLE`."""
        data = line.data
        if equals(data, line.cells[TIME], self._time_text) and equals(
            data, line.cells[DATE], self._date_text
        ):
            return self._time
        date, time = line.text(DATE), line.text(TIME)
        if not len(time) and len(date) == 8 and digits(date, 0, 8) >= 19_700_101:  # No count of seconds.
            date = b"-".join((date[:4], date[4:6], date[6:]))
        instant = self.parse(_whole_stamp(date, time)) if len(date) or len(time) else MISSING
        if instant != UNREADABLE:
            self._date_text, self._time_text, self._time = date, time, instant
        return instant

    def parse(self, text: bytes) -> i64:
        """Microseconds since 1970, or `UNREADABLE`."""
        instant = self._parse_usual(text)
        if instant != UNREADABLE:
            return instant
        try:
            instant = self._parse_usual(self._calendar.respell(decode(text[:80])).encode())
            why = "is not a real date and time"
        except ValueError as error:
            why = str(error)
        self.problem = f"the time {decode(text[:80])!r} {why}"
        return instant

    def _parse_usual(self, text: bytes) -> i64:
        if byte_at(text, 2) == ord("/") and byte_at(text, 6) == ord("/") and byte_at(text, 11) == ord(":"):
            return self._at_clock(
                _day_number(digits(text, 7, 11), _month(text), digits(text, 0, 2)), text, 12
            )
        if byte_at(text, 4) == ord("-") and byte_at(text, 7) == ord("-"):
            if byte_at(text, 10) != ord("T") and byte_at(text, 10) != ord(" "):
                return UNREADABLE
            day = _day_number(digits(text, 0, 4), digits(text, 5, 7), digits(text, 8, 10))
            return self._at_clock(day, text, 11)
        return self._since_epoch(text)

    def _at_clock(self, day: i64, text: bytes, at: i64) -> i64:
        """Add `hh:mm:ss`, any fraction and any offset to a day."""
        hour, minute = digits(text, at, at + 2), digits(text, at + 3, at + 5)
        second = digits(text, at + 6, at + 8)
        if day == UNREADABLE or not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second <= 60):
            return UNREADABLE
        if byte_at(text, at + 2) != ord(":") or byte_at(text, at + 5) != ord(":"):
            return UNREADABLE
        end = at + 8
        if byte_at(text, end) == ord(".") or byte_at(text, end) == ord(","):
            end = skip_digits(text, end + 1, len(text))
        local = ((day * 24 + hour) * 60 + minute) * 60 + second
        offset = self._zone_offset(local) if end == len(text) else _written_offset(text, end)
        if offset == UNREADABLE:
            return UNREADABLE
        self.flags = FRACTIONAL if end > at + 8 else 0
        return (local - offset) * SECOND + _fraction(text, at + 9, end, 6)

    def _zone_offset(self, local: i64) -> i64:
        if self._utc:
            return 0
        if local // 60 != self._minute:
            self._minute_offset, lasting = self._calendar.offset(local)
            self._minute = local // 60 if lasting else MISSING
        return self._minute_offset

    def _since_epoch(self, text: bytes) -> i64:
        """The number of digits tells seconds from milliseconds, microseconds and nanoseconds."""
        size: i64 = len(text)
        point = skip_digits(text, 0, size)
        if point < size and (byte_at(text, point) != ord(".") or skip_digits(text, point + 1, size) < size):
            return UNREADABLE
        is_compact_date = point == 14 and 1970 <= digits(text, 0, 4) < 2200
        is_spreadsheet_day = point == 5 and size > 8 and ord("3") <= byte_at(text, 0) <= ord("5")
        if not 0 < point <= 19 or is_compact_date or is_spreadsheet_day:
            return UNREADABLE
        self.flags = FRACTIONAL if point > 11 or point < size else 0
        if point <= 11:
            return digits(text, 0, point) * SECOND + _fraction(text, point + 1, size, 6)
        if point <= 14:
            return digits(text, 0, point) * 1000 + _fraction(text, point + 1, size, 3)
        return digits(text, 0, point if point <= 17 else point - 3)


def _whole_stamp(date: bytes, time: bytes) -> bytes:
    """Either cell may be a whole stamp by itself, and beside a whole date a `time` may be a duration."""
    if not len(date) or not len(time):
        return date if len(date) else time
    if byte_at(time, 1) == ord(":") or byte_at(time, 2) == ord(":"):
        return date + b" " + time
    if len(time) >= 10 and byte_at(time, 1) != ord("."):
        return time
    return date if ord(":") in date else date + b" " + time


def _month(text: bytes) -> i64:
    for month in range(i64(12)):
        at = month * 3
        if (
            byte_at(_MONTHS, at + 2) == byte_at(text, 5)
            and byte_at(_MONTHS, at + 1) == byte_at(text, 4)
            and byte_at(_MONTHS, at) == byte_at(text, 3)
        ):
            return month + 1
    return 0


def _day_number(year: i64, month: i64, day: i64) -> i64:
    """Days since 1970."""
    is_leap_day = month == 2 and day == 29 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (1000 <= year < 9000 and (1 <= day <= byte_at(_MONTH_LENGTHS, month) or is_leap_day)):
        return UNREADABLE
    # Counting years from March puts the leap day last.
    if month < 3:
        year, month = year - 1, month + 12
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * (month - 3) + 2) // 5 + day - 719_469


def _fraction(text: bytes, start: i64, end: i64, places: i64) -> i64:
    value: i64 = 0
    for at in range(start, start + places):
        value = value * 10 + (byte_at(text, at) - ord("0") if at < end else i64(0))
    return value


def _written_offset(text: bytes, at: i64) -> i64:
    """`Z`, `+hh`, `+hhmm` or `+hh:mm`, in seconds."""
    size: i64 = len(text)
    if byte_at(text, at) == ord(" "):
        at += 1
    sign = byte_at(text, at)
    if sign == ord("Z") and at + 1 == size:
        return 0
    minutes_at = at + 3 if is_digit(byte_at(text, at + 3)) else at + 4
    hours = digits(text, at + 1, at + 3)
    minutes = i64(0) if at + 3 == size else digits(text, minutes_at, minutes_at + 2)
    if (sign != ord("+") and sign != ord("-")) or size > minutes_at + 2:
        return UNREADABLE
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        return UNREADABLE
    return (hours * 60 + minutes) * (60 if sign == ord("+") else -60)
