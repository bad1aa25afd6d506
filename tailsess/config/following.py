"""Options for where lines come from."""

from dataclasses import dataclass

from tailsess.config.option import choice, option, texts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FollowingOptions:
    logs: tuple[str, ...] = option(
        (), texts, "LOG", "The logs to read, when the command names none. Default: none.", commands=""
    )
    from_: str = option(
        "start",
        choice("start", "end"),
        "start|end",
        "Where a first start begins in its logs and topics: end skips what is there. Default: start.",
        commands="run top ship",
    )
