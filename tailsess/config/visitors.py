"""Options for what is told of a visitor, and what is withheld."""

from dataclasses import dataclass

from tailsess.config.option import choice, option


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VisitorOptions:
    anonymize: str = option("off", choice("off", "mask", "hash"), "off|mask|hash", "Hide client addresses.")
