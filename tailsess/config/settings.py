"""Every option, in one flat namespace."""

from dataclasses import dataclass, fields

from tailsess.config.delivery import DeliveryOptions
from tailsess.config.following import FollowingOptions
from tailsess.config.option import Spec
from tailsess.config.reading import ReadingOptions
from tailsess.config.rules import RuleOptions
from tailsess.config.serving import ServingOptions
from tailsess.config.sessions import SessionOptions
from tailsess.config.state import StateOptions
from tailsess.config.visitors import VisitorOptions


# Fields come out in the reverse order of the bases, which is the order of `--help`.
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings(
    VisitorOptions,
    ServingOptions,
    StateOptions,
    DeliveryOptions,
    RuleOptions,
    SessionOptions,
    ReadingOptions,
    FollowingOptions,
):
    pass


SPECS: dict[str, Spec] = {field.name: field.metadata["spec"] for field in fields(Settings)}


def toml_key(name: str) -> str:
    return name.rstrip("_")  # `from_`, because `from` is Python's.


def flag(name: str) -> str:
    return "--" + toml_key(name).replace("_", "-")


def variable(name: str) -> str:
    return "TAILSESS_" + toml_key(name).upper()
