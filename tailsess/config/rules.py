"""Options for rules and filters."""

from dataclasses import dataclass

from tailsess.config.option import option, text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RuleOptions:
    rules: str | None = option(None, text, "FILE", "Rules in the annotation language.")
