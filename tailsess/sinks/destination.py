"""What the text after `-o` means."""

import os
import re
import stat
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from tailsess.config.kafka import kafka_target
from tailsess.config.settings import Settings
from tailsess.errors import UsageError

Kind = Literal["stdout", "pipe", "file", "tcp", "tls", "unix", "udp", "http", "kafka"]

TLS_SETTINGS = ("ca", "cert", "key")
_PREFIX = re.compile(r"(?:(json|csv|edgar)l?:(?!//))?(.*)", re.IGNORECASE | re.DOTALL)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_ONE_SLASH = re.compile(r"(tcp|tls|udp|unix|https?|kafka):", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"[\w.-]*:\d{2,5}")
_TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[^/]*[0-9A-Z])[^/]{16,}")


class Destination(NamedTuple):
    kind: Kind
    name: str
    """Without credentials, and the same from any folder. For a file, its path."""
    address: str = ""
    """A path, a host or a whole URL."""
    port: int = 0
    settings: tuple[tuple[str, str], ...] = ()
    encoding: str = "json"

    def setting(self, name: str) -> str | None:
        return dict(self.settings).get(name)


def parse_destination(text: str, settings: Settings) -> Destination:
    if _UNSTORABLE.search(unquote(text)):
        raise UsageError("An output has a NUL, or bytes that are not UTF-8: give it another name.")
    prefix, rest = _PREFIX.findall(text)[0]
    scheme = match[1].lower() if (match := _SCHEME.match(rest)) else ""
    if scheme == "kafka":
        target = kafka_target(rest, settings.kafka_settings)
        place = Destination("kafka", target.name, target.topic, settings=tuple(target.config.items()))
    elif scheme == "unix":
        path = os.path.abspath(rest[len("unix://") :])
        place = Destination("unix", f"unix://{path}", path)
    elif not scheme and (slip := _ONE_SLASH.match(rest)):
        raise UsageError(f"An output that starts with {slip[0]} needs two slashes: {slip[1]}://...")
    elif _HOST_AND_PORT.fullmatch(rest):
        raise UsageError(
            f"The output {rest} looks like an address: write tcp://{rest}, or ./{rest} for a file."
        )
    elif scheme in ("", "file"):
        place = _local(unquote(rest[len("file://") :]) if scheme else rest)
    else:
        place = _remote(scheme, rest)
    by_extension = "csv" if place.kind == "file" and place.name.lower().endswith(".csv") else "json"
    return place._replace(encoding=prefix.lower() or settings.output_format or by_extension)


def _local(path: str) -> Destination:
    if path in ("-", "/dev/stdout"):
        return Destination("stdout", "-")
    if not os.path.basename(path):
        raise UsageError(f"The output {path!r} names no file: add a name, such as sessions.jsonl.")
    path = os.path.abspath(os.path.expanduser(path))
    mode = os.stat(path).st_mode if os.path.exists(path) else 0
    if stat.S_ISSOCK(mode):
        raise UsageError(f"The output {path} is a socket: write unix://{path}.")
    return Destination("pipe" if stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) else "file", path, path)


def _remote(scheme: str, text: str) -> Destination:
    if scheme not in ("tcp", "tls", "udp", "http", "https"):
        raise UsageError(f"{scheme}:// is no kind of output: use tcp, tls, unix, udp, http, https or kafka.")
    try:
        url = urlsplit(text)
        host, port = url.hostname or "", url.port
        # An @ further on may end a password whose own / or # was taken for the end of the host.
        ambiguous = port is not None and "@" in text and "@" not in url.netloc
        readable = host.encode("idna") and text.isprintable() and not ambiguous and "\\" not in url.netloc
    except ValueError:
        readable = False
    if not readable:
        # Not quoted: there is no telling which part of a broken address is a password.
        raise UsageError(
            f"A {scheme}:// output has a bad host or port: write {scheme}://HOST:PORT, with an IPv6 address"
            " in brackets, and a password or any other @ percent-encoded."
        )
    name = f"{scheme}://{url.netloc.rpartition('@')[2]}"
    if scheme.startswith("http"):
        return _http(name, url)
    if not port or url.path.strip("/") or "@" in url.netloc:
        raise UsageError(f"The output {name} must be {scheme}://HOST:PORT, with no user and no path.")
    settings = _settings(name, url.query or url.fragment, TLS_SETTINGS if scheme == "tls" else ())
    return Destination(
        "tcp" if scheme == "tcp" else "tls" if scheme == "tls" else "udp", name, host, port, settings
    )


def _http(origin: str, url: SplitResult) -> Destination:
    """The query is the server's, so our settings follow `#`, which is never sent."""
    name = origin + _TOKEN_IN_PATH.sub("***", url.path)
    settings = _settings(name, url.fragment, (*TLS_SETTINGS, "header", "name"))
    if label := dict(settings).get("name"):
        name += f"#{label}"
    return Destination("http", name, url._replace(fragment="").geturl(), settings=settings)


def _settings(name: str, query: str, known: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    settings = tuple(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    if any(setting not in known or not value for setting, value in settings):
        takes = f"only the settings {', '.join(known)}, each as NAME=VALUE" if known else "no settings"
        raise UsageError(f"The output {name} takes {takes}.")
    return settings
