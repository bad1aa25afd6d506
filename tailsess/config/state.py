"""Options for the daemon's durable state."""

from dataclasses import dataclass

from tailsess.config.option import byte_size, option, text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StateOptions:
    state_dir: str | None = option(
        None,
        text,
        "DIR",
        "Where positions, open sessions and undelivered records are kept. Default: $STATE_DIRECTORY, else a"
        " folder under ~/.local/state/tailsess; none when the only destination is stdout.",
        commands="run ship",
    )
    spool_limit: int = option(
        1 << 30,
        byte_size,
        "SIZE",
        "Reading pauses while a destination is this far behind. Default: 1G.",
        commands="run ship",
    )
