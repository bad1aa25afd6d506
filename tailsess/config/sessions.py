"""Options for what a session is."""

from dataclasses import dataclass

from tailsess.config.option import (
    SECOND,
    duration,
    duration_or_off,
    integer,
    names,
    option,
    positive_duration,
    some_of,
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SessionOptions:
    key: tuple[str, ...] = option(
        ("ip", "agent", "host"),
        names,
        "FIELDS",
        "The fields that tell visitors apart. Default: ip,agent,host.",
        commands="run replay top report spark ship",
    )
    timeout: int = option(
        1800 * SECOND, positive_duration, "D", "The longest gap within a session. Default: 30m."
    )
    lateness: int | None = option(
        None,
        duration,
        "D",
        "How far out of order lines may be. Default: a thirtieth of the timeout, at most 1m.",
    )
    max_duration: int | None = option(
        86400 * SECOND,
        duration_or_off,
        "D|off",
        "A request this long after its session's start opens a new one. Default: 24h.",
    )
    max_sessions: int = option(
        2_000_000,
        integer(1, 10**9),
        "N",
        "Past this many open sessions, those nearest their deadline are evicted. Default: 2000000.",
    )
    emit: tuple[str, ...] = option(
        ("sessions",),
        some_of("sessions", "begins", "requests"),
        "KINDS",
        "Records to write: sessions, begins, requests. Default: sessions.",
        commands="run replay spark",
    )
    jobs: int | None = option(
        None,
        integer(1, 64),
        "N",
        "Cores that read a large log. Default: what the machine has, up to 4.",
        commands="replay report",
    )
