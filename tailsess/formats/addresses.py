"""Who the client is, in one spelling whatever the format."""

# Compiled by mypyc.

from functools import cache
from typing import Final, final

from mypy_extensions import i64

from tailsess.formats.numbers import is_digit
from tailsess.formats.scan import byte_at

_MAPPED: Final = bytes(10) + b"\xff\xff"
_LOOPBACK: Final = _MAPPED + bytes((127, 0, 0, 1))
_LIST_MARKS: Final = bytes.maketrans(b',;"\t', b"    ")


def looks_like_address(data: bytes, start: i64, end: i64) -> bool:
    """A quick test that tells IPv4 and IPv6, with or without a port, from names and other numbers."""
    dots: i64 = 0
    colons: i64 = 0
    letters: i64 = 0
    for at in range(start, end):
        byte = byte_at(data, at)
        if byte == ord("."):
            dots += 1
        elif byte == ord(":"):
            colons += 1
        elif byte == ord("%"):
            break
        elif ord("a") <= byte | 0x20 <= ord("f") or byte == ord("[") or byte == ord("]"):
            letters += 1
        elif not is_digit(byte):
            return False
    return colons > 2 or (colons == 2 and b"::" in data[start:end]) or (dots == 3 and not letters)


def without_port(name: bytes) -> bytes:
    """Of an address or a host. IPv6 also loses its brackets."""
    if ord(":") not in name:
        return name
    if name.startswith(b"["):
        return name[1:].partition(b"]")[0]
    before, _, after = name.partition(b":")
    return before if after.isdigit() else name


def normal_address(name: bytes) -> bytes:
    """No port, and IPv6 in its shortest form. A host name passes as it is."""
    name = without_port(name)
    if ord(":") not in name:
        return name
    import socket

    packed = _pack(name)
    if not packed and (packed := _pack(name.rpartition(b":")[0])) == b"":
        return name
    if packed.startswith(_MAPPED):
        return socket.inet_ntop(socket.AF_INET, packed[12:]).encode()
    return socket.inet_ntop(socket.AF_INET6, packed).encode()


def normal_host(host: bytes) -> bytes:
    host = without_port(host).lower()
    return normal_address(host) if ord(":") in host else host


def _pack(address: bytes) -> bytes:
    """Sixteen bytes, with IPv4 mapped into IPv6. Empty for what is no address."""
    import socket

    try:
        if ord(":") in address:
            return socket.inet_pton(socket.AF_INET6, address.partition(b"%")[0].decode())
        return _MAPPED + socket.inet_pton(socket.AF_INET, address.decode())
    except (OSError, ValueError):
        return b""


@cache
def _ranges(networks: tuple[str, ...]) -> list[tuple[bytes, bytes]]:
    from ipaddress import ip_network

    return [
        (_pack(str(network[0]).encode()), _pack(str(network[-1]).encode()))
        for network in [ip_network(text) for text in networks]
    ]


def _hops(text: bytes) -> list[bytes]:
    """The entries of X-Forwarded-For, of several of them as a JSON list, or of Forwarded."""
    text = text.replace(b"%20", b"").replace(b",+", b",")
    if b"for=" in text.lower():
        pairs = text.replace(b'"', b"").translate(_LIST_MARKS).split()
        return [pair[4:] for pair in pairs if pair.lower().startswith(b"for=")]
    return [hop for hop in text.translate(_LIST_MARKS).split() if hop not in (b"[", b"]", b"-")]


@final
class Proxies:
    def __init__(self, trusted: tuple[str, ...]) -> None:
        self._trusted = trusted

    def client(self, peer: bytes, forwarded: bytes) -> bytes:
        """The rightmost address that is not a trusted proxy's, or failing that the leftmost."""
        if not len(forwarded) and ord(",") not in peer and ord('"') not in peer:
            return normal_address(peer) if ord(":") in peer else peer
        hops = _hops(forwarded) + _hops(peer)
        client = b""
        for hop in reversed(hops):
            address = normal_address(hop)
            packed = _LOOPBACK if address in (b"unix:", b"localhost") else _pack(address)
            if not packed:
                return client or address  # What lies beyond an unknown hop is anyone's word.
            if not self._trusts(packed):
                return address
            # A private address with a port is an upstream server, logged where the header usually is.
            if not client or without_port(hop) == hop:
                client = address
        return client

    def _trusts(self, packed: bytes) -> bool:
        for first, last in _ranges(self._trusted):  # noqa: SIM110
            if first <= packed <= last:
                return True
        return False
