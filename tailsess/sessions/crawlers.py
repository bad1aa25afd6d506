"""The maintained list of crawlers, from the crawler-user-agents package."""

import re
from functools import cache
from importlib.util import find_spec
from typing import Any

import msgspec

_KINDS = {
    "ai-crawler": "ai",
    "search-engine": "search",
    "monitoring": "monitor",
    "http-library": "tool",
    "browser-automation": "tool",
    "scanner": "tool",
}


class _Crawler(msgspec.Struct):
    pattern: str
    tags: list[str] = []


def identify(agent: bytes) -> tuple[str, str] | None:
    """The crawler's name and kind."""
    crawlers, patterns = _load()
    matches = patterns.Match(agent)
    if not matches:
        return None
    crawler = crawlers[min(matches)]
    return _name(crawler.pattern), next(
        (kind for tag, kind in _KINDS.items() if tag in crawler.tags), "other"
    )


def _name(pattern: str) -> str:
    """From the pattern and not the match, so that a stranger's text never becomes a name."""
    name = re.sub(r"\[(\w)\w\]", r"\1", pattern)  # [wW]get
    name = re.sub(r"^\(\^\| \)|^\((\w+)\|\w+\)", r"\1", name)  # (^| )sentry, (sistrix|SISTRIX)
    name = re.split(r"\\\(|\\/\\d|(?<!\\)[(\[|]", name)[0]
    return re.sub(r"[\\^$]", "", name).strip(" /-;") or pattern


@cache
def _load() -> tuple[list[_Crawler], Any]:
    import re2

    # Importing the package would parse every example and description, and compile every pattern.
    spec = find_spec("crawleruseragents")
    assert spec is not None and spec.submodule_search_locations
    with open(f"{spec.submodule_search_locations[0]}/crawler-user-agents.json", "rb") as file:
        crawlers = msgspec.json.decode(file.read(), type=list[_Crawler])
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    patterns = re2.Set.SearchSet(options)
    for crawler in crawlers:
        patterns.Add(crawler.pattern.encode())
    patterns.Compile()
    return crawlers, patterns
