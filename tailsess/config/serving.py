"""Options for the HTTP API and the hourly figures."""

import re
from dataclasses import dataclass
from typing import Any

from tailsess.config.option import duration_or_off, option, text


def split_address(address: str) -> tuple[str, int]:
    """A port by itself is on loopback. `:PORT` is on every IPv4 interface."""
    match = re.fullmatch(r"(?:(\[[\w:.%]+\]|[\w.-]*):)?([0-9]{1,5})", address, re.ASCII)
    if not match or int(match[2]) > 65535:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:9001 or [::1]:9001")
    return "127.0.0.1" if match[1] is None else match[1].strip("[]") or "0.0.0.0", int(match[2])


def _address(value: Any) -> str:
    split_address(address := str(value).strip())
    return address


def _token(value: Any) -> str:
    if not re.fullmatch(r"[!-~]{1,1024}", token := text(value).strip()):
        raise ValueError(
            "expected up to 1,024 ASCII characters with no space, as `openssl rand -hex 16` gives"
        )
    return token


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ServingOptions:
    listen: str | None = option(
        None,
        _address,
        "HOST:PORT",
        "Serve the API, the metrics and the page. Off loopback they need TAILSESS_TOKEN. Default: off.",
        commands="run",
    )
    token: str | None = option(
        None,
        _token,
        "TOKEN",
        "What clients of the API send as `Authorization: Bearer TOKEN`. Default: none.",
        commands="run top merge",
        secret=True,
    )
    impression: str | None = option(
        None,
        text,
        "EXPR",
        "Which requests the hourly figures count as impressions. Default: page views.",
        commands="run top report spark",
    )
    click: str | None = option(
        None,
        text,
        "EXPR",
        "Which requests the hourly figures count as clicks. Default: page views with a referrer.",
        commands="run top report spark",
    )
    retention: int | None = option(
        None,
        duration_or_off,
        "D|off",
        "Delete a day's hourly figures this long after it ends. Default: off.",
        commands="run",
    )
