"""Options for how a line is read."""

from dataclasses import dataclass

from tailsess.config.option import option, text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReadingOptions:
    format: str = option(
        "auto", text, "FORMAT", "auto, a format's name, or an nginx or Apache format string."
    )
