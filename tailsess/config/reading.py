"""Options for how a line is read."""

import re
from dataclasses import dataclass
from typing import Any

from tailsess.config.option import choice, names, option, text, texts

ASSETS = (
    "css", "js", "mjs", "map", "wasm", "webmanifest",
    "apng", "avif", "bmp", "gif", "heic", "ico", "jpeg", "jpg", "jxl", "png", "svg", "tif", "tiff", "webp",
    "eot", "otf", "ttf", "woff", "woff2",
    "aac", "avi", "flac", "flv", "m3u8", "m4a", "m4s", "m4v", "mkv", "mov", "mp3", "mp4", "mpd", "mpeg",
    "mpg", "oga", "ogg", "ogv", "opus", "swf", "ts", "vtt", "wav", "webm", "wmv",
)  # fmt: skip
PRIVATE_NETWORKS = ("127.0.0.0/8", "::1/128", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
_READERS = "run replay top report spark ship"


def _timezone(value: Any) -> str:
    from zoneinfo import ZoneInfo, available_timezones

    name = text(value).strip()
    if name.upper() in ("UTC", "Z"):
        return "UTC"
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        name = next((known for known in available_timezones() if known.lower() == name.lower()), "")
    if not name:
        raise ValueError("expected UTC or a zone's name, such as Europe/Paris")
    return name


def _mapping(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, dict):
        pairs = [(name, text(column)) for name, column in value.items()]
    else:
        items = [item.partition("=") for group in texts(value) for item in group.split(",")]
        pairs = [(name.strip(), column.strip()) for name, _, column in items]
    if not all(name and column for name, column in pairs):
        raise ValueError("expected NAME=COLUMN, such as ip=client.address")
    return tuple(pairs)


def _columns(value: Any) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("expected names parted by commas")
    return tuple("" if item.strip() == "-" else item.strip() for item in items)


def _extended(value: Any, keyword: str, standard: tuple[str, ...]) -> tuple[str, ...]:
    """A list in which `keyword` stands for the standard items, and `none` for no item."""
    groups = {keyword: standard, "none": ()}
    return tuple(item for name in names(value) for item in groups.get(name.lower(), (name,)))


def _networks(value: Any) -> tuple[str, ...]:
    from ipaddress import ip_network

    try:
        return tuple(str(ip_network(n, strict=False)) for n in _extended(value, "private", PRIVATE_NETWORKS))
    except ValueError:
        raise ValueError("expected networks such as 203.0.113.0/24, private or none") from None


def _extensions(value: Any) -> tuple[str, ...]:
    extensions = tuple(name.lstrip("*.").lower() for name in _extended(value, "default", ASSETS))
    if not all(re.fullmatch(r"[a-z0-9]{1,12}", extension) for extension in extensions):
        raise ValueError("expected extensions of up to 12 letters and digits, default or none")
    return extensions


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReadingOptions:
    format: str = option(
        "auto",
        text,
        "FORMAT",
        "A format's name, an nginx or Apache format string, or a regular expression with named groups. "
        "Default: auto.",
        commands=_READERS,
    )
    columns: tuple[str, ...] = option(
        (),
        _columns,
        "NAMES",
        "The columns of a CSV or TSV file that has no header. Default: from its header.",
        commands=_READERS,
    )
    field: tuple[tuple[str, str], ...] = option(
        (),
        _mapping,
        "NAME=COLUMN",
        "Take a field from this column or JSON path, as in ip=client.address. Default: by the usual names.",
        repeatable=True,
        commands=_READERS,
    )
    timezone: str | None = option(
        None,
        _timezone,
        "ZONE",
        "The zone of stamps that name none. Default: this machine's.",
        commands=_READERS,
    )
    date_order: str | None = option(
        None,
        choice("dmy", "mdy"),
        "dmy|mdy",
        "How to read a date such as 01/02/2025. Default: as the log's first date shows.",
        commands=f"{_READERS} edgar",
    )
    trusted_proxies: tuple[str, ...] = option(
        PRIVATE_NETWORKS,
        _networks,
        "NETWORKS",
        "Proxies whose X-Forwarded-For is believed: networks, private or none. Default: private.",
        commands=_READERS,
    )
    assets: tuple[str, ...] = option(
        ASSETS,
        _extensions,
        "EXTENSIONS",
        "Extensions of files that are not pages; default,pdf adds one. "
        "Default: styles, scripts, maps, images, fonts and media.",
    )
