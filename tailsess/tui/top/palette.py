"""The terminal's own colours, so that the dashboard suits a light background as well as a dark one."""

from tailsess.analytics.overview import Record

PEOPLE = "cyan"
BOT = "magenta"
SUSPECT = "yellow"
GOOD = "green"
BAD = "red"
QUIET = "dim"


def tone_of(record: Record) -> str:
    return BOT if record.get("bot") else SUSPECT if record.get("suspect") else PEOPLE
