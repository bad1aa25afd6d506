"""Dates in a path. A record goes by its own time, in UTC, so a restart or a replay picks the same file."""

import re
from collections import defaultdict
from typing import Any

import msgspec

_PLACEHOLDER = re.compile("%(.?)", re.DOTALL)
_PARTS_OF_A_STAMP = {
    "Y": slice(0, 4),
    "y": slice(2, 4),
    "m": slice(5, 7),
    "d": slice(8, 10),
    "F": slice(0, 10),
    "H": slice(11, 13),
    "M": slice(14, 16),
}
_TIME_FIELDS = {"session": "end", "begin": "start"}


class _Times(msgspec.Struct, gc=False):
    type: Any = None
    start: Any = None
    end: Any = None
    time: Any = None


_decode_times = msgspec.json.Decoder(_Times).decode


def is_dated(template: str) -> bool:
    return any(letter in _PARTS_OF_A_STAMP for letter in _PLACEHOLDER.findall(template))


def unknown_placeholders(template: str) -> list[str]:
    return [
        f"%{letter}" for letter in _PLACEHOLDER.findall(template) if letter not in {*_PARTS_OF_A_STAMP, "%"}
    ]


def path_at(template: str, stamp: str) -> str:
    """`stamp` is RFC 3339."""
    return _PLACEHOLDER.sub(
        lambda match: "%" if match[1] == "%" else stamp[_PARTS_OF_A_STAMP[match[1]]], template
    )


def by_path(template: str, lines: bytes) -> dict[str, bytes]:
    if not is_dated(template):
        return {template.replace("%%", "%"): lines}
    paths: dict[str, str] = {}
    groups: dict[str, list[bytes]] = defaultdict(list)
    for line in lines.splitlines(keepends=True):
        times = _decode_times(line)
        minute = (getattr(times, _TIME_FIELDS.get(times.type, "time")) or times.time)[:16]
        if minute not in paths:
            paths[minute] = path_at(template, minute)
        groups[paths[minute]].append(line)
    return {path: b"".join(group) for path, group in groups.items()}
