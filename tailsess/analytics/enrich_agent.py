"""Browser, operating system and kind of device, from a user agent."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

LONGEST_AGENT = 512
"""Characters read. Real agents name their browser well before that."""

_DESKTOP_SYSTEMS = frozenset(
    ("Windows", "Mac OS X", "Linux", "Chrome OS", "Ubuntu", "Debian", "Fedora", "FreeBSD", "OpenBSD")
)


class Software(NamedTuple):
    browser: str | None
    browser_version: str | None
    """The major version."""
    os: str | None
    device: str | None
    """`desktop`, `mobile`, `tablet` or `bot`."""


def describe_agent(agent: str) -> Software:
    return _describe(agent[:LONGEST_AGENT])


def browser_of(agent: str) -> str | None:
    return describe_agent(agent).browser


@lru_cache(maxsize=16384)
def _describe(agent: str) -> Software:
    parsed = _parser().parse(agent)
    browser, system = parsed.user_agent, parsed.os and parsed.os.family
    is_crawler = parsed.device is not None and parsed.device.family == "Spider"
    device = "bot" if is_crawler else _kind_of_device(agent, system)
    return Software(browser and browser.family, browser and browser.major, system, device)


def _kind_of_device(agent: str, system: str | None) -> str | None:
    # The list of agents names models, not kinds. Android's browsers say "Mobile" on phones only.
    if "iPad" in agent or "Tablet;" in agent:
        return "tablet"
    if "Mobi" in agent or system == "iOS":
        return "mobile"
    if system == "Android":
        return "tablet" if agent.startswith("Mozilla") and "TV" not in agent else None
    return "desktop" if system in _DESKTOP_SYSTEMS else None


@cache
def _parser() -> Any:
    from ua_parser import Parser, load_lazy_builtins
    from ua_parser.re2 import Resolver

    return Parser(Resolver(load_lazy_builtins()))
