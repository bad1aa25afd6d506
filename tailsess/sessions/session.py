"""One open session."""

# Compiled by mypyc.

from typing import Any, Final

from mypy_extensions import i64

from tailsess.sessions.bots import Bot

TIMEOUT: Final = "timeout"
MAX_DURATION: Final = "max_duration"
END_OF_INPUT: Final = "end_of_input"
SHUTDOWN: Final = "shutdown"
EVICTED: Final = "evicted"


class Session:
    """Times are microseconds since 1970. Texts are as logged, and empty for null."""

    key: bytes
    order: i64
    """Rank of first appearance; unique."""
    first: i64
    last: i64
    requests: i64
    pages: i64
    size: i64
    errors: i64
    flags: i64
    """Every flag that any of its requests had."""
    entry: bytes
    exit: bytes
    referrer: bytes
    bot: Bot | None

    def timeout(self) -> i64:
        raise NotImplementedError

    def parent(self) -> "Session | None":
        raise NotImplementedError

    def notes(self) -> dict[str, Any]:
        """What extensions remember, each under its own names. Saved with the session, as MessagePack."""
        raise NotImplementedError
