"""Options for the daemon's durable state."""

from dataclasses import dataclass

from tailsess.config.option import option, text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StateOptions:
    state_dir: str | None = option(None, text, "DIR", "Where state is kept.", commands="run ship")
