"""What a change of settings touches."""

from dataclasses import fields
from typing import Any

from tailsess.config.delivery import DeliveryOptions
from tailsess.config.following import FollowingOptions
from tailsess.config.serving import ServingOptions
from tailsess.config.settings import Settings, toml_key
from tailsess.errors import UsageError


def _names(options: Any) -> list[str]:
    return [field.name for field in fields(options)]


def _changed(old: Settings, new: Settings, names: list[str]) -> list[str]:
    return [name for name in names if getattr(old, name) != getattr(new, name)]


def check_reloadable(old: Settings, new: Settings, *, keeps_state: bool) -> None:
    fixed = ["state_dir", "anonymize", "anonymize_secret", *_names(ServingOptions)]
    if not keeps_state:
        fixed.append("output")  # Any other destination than stdout needs state.
    if changed := _changed(old, new, fixed):
        raise UsageError(f"Changing {', '.join(map(toml_key, changed))} takes a restart.")


def affects_sources(old: Settings, new: Settings) -> bool:
    return bool(_changed(old, new, _names(FollowingOptions)))


def affects_sinks(old: Settings, new: Settings) -> bool:
    return bool(_changed(old, new, [*_names(DeliveryOptions), "key", "emit"]))
