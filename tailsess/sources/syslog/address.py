"""Where to listen."""

import os
import socket
import stat
from contextlib import ExitStack, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from tailsess.errors import TailsessError, UsageError

FORMS = "syslog+udp://HOST:PORT, syslog+tcp://HOST:PORT or syslog+unix:///PATH"
_RECEIVE_BUFFER = 8 << 20


class Address(NamedTuple):
    url: str
    transport: str
    place: str
    port: int = 0


def parse_address(url: str) -> Address:
    scheme, _, rest = url.partition("://")
    transport = scheme.lower().removeprefix("syslog+")
    if transport == "unix" and rest:
        return Address(url, transport, os.path.abspath(rest))
    with suppress(ValueError):
        parts = urlsplit(url)
        if transport in ("udp", "tcp") and parts.port and rest.rstrip("/") == parts.netloc:
            return Address(url, transport, parts.hostname or "127.0.0.1", parts.port)
    raise UsageError(f"{url} is not a place to receive syslog: give {FORMS}.")


def listen(address: Address) -> socket.socket:
    try:
        with ExitStack() as on_failure:
            bind = _bind_unix if address.transport == "unix" else _bind_network
            listener = bind(address, on_failure)
            listener.setblocking(False)
            if listener.type == socket.SOCK_DGRAM:
                with suppress(OSError):
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
            on_failure.pop_all()
            return listener
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TailsessError(f"Cannot listen on {address.url}: {cause}.") from None


def _bind_network(address: Address, on_failure: ExitStack) -> socket.socket:
    kind = socket.SOCK_STREAM if address.transport == "tcp" else socket.SOCK_DGRAM
    family, _, _, _, place = min(socket.getaddrinfo(address.place, address.port, type=kind))  # IPv4 first.
    listener = on_failure.enter_context(socket.socket(family, kind))
    if kind == socket.SOCK_STREAM:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.bind(place)
    if kind == socket.SOCK_STREAM:
        listener.listen(socket.SOMAXCONN)
    return listener


def _bind_unix(address: Address, on_failure: ExitStack) -> socket.socket:
    path = address.place
    if os.path.lexists(path) and stat.S_ISSOCK(os.lstat(path).st_mode):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
            try:
                probe.connect(path)
            except ConnectionRefusedError:  # Left by a crash.
                os.unlink(path)
    listener = on_failure.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    listener.bind(path)
    os.chmod(path, 0o666)  # As /dev/log is: a server's workers run as another user. Its folder can bar them.
    return listener
