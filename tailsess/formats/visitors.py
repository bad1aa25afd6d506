"""From a line's cells to its key, worked out once for each recent visitor."""

# Compiled by mypyc.

from typing import Final, final

from librt.strings import BytesWriter
from msgspec.json import encode
from mypy_extensions import i64

from tailsess.formats.addresses import Proxies, normal_host
from tailsess.formats.layout import Layout
from tailsess.formats.plan import Plan, key_label
from tailsess.formats.reader import (
    AGENT,
    FORWARDED,
    HOST,
    PEER,
    Reader,
    cut,
    decode,
    end_of,
    equals,
    or_null,
    start_of,
)
from tailsess.formats.scan import is_plain, sample

_FEWEST_SLOTS: Final = 16
_MOST_SLOTS: Final = 4096
_LARGEST_KEPT: Final = 2048


@final
class Visitor:
    def __init__(self, peer: bytes, forwarded: bytes, agent: bytes, host: bytes, others: list[bytes]) -> None:
        self.logged_peer = peer
        self.logged_forwarded = forwarded
        self.logged_agent = agent
        self.logged_host = host
        self.others = others
        """The values of the key's other fields."""
        self.ip = peer
        self.agent = agent
        self.host = host
        self.key = b""
        """Empty if none of its fields has a value."""
        # Where the key, and an agent that had to be decoded, stand in the batch with this serial number.
        self.batch_serial: i64 = -1
        self.key_index: i64 = 0
        self.agent_span: i64 = 0


@final
class Visitors:
    """A direct-mapped cache. It outlives a chunk, so a returning key is the same object, already hashed."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._proxies = Proxies(plan.options.trusted_proxies)
        self._decode_agent = layout.decode_agent
        self._labels = [b"," + encode(key_label(name)) + b":" for name in plan.key]
        if self._labels:
            self._labels[0] = self._labels[0][1:]
        self._sources: list[int] = layout.key_sources
        self._slots: list[Visitor | None] = [None] * _FEWEST_SLOTS
        self._out = BytesWriter()

    def find(self, line: Reader, url_host: i64, others: list[bytes]) -> Visitor:
        data = line.data
        peer, agent = line.cells[PEER], or_null(data, line.cells[AGENT])
        forwarded, host = or_null(data, line.cells[FORWARDED]), or_null(data, line.cells[HOST]) or url_host
        slot = sample(data, start_of(peer), end_of(peer)) + end_of(agent) - start_of(agent)
        if forwarded:
            slot += sample(data, start_of(forwarded), end_of(forwarded))
        for other in others:
            slot += sample(other, 0, len(other))
        slot &= len(self._slots) - 1
        known = self._slots[slot]
        if (
            known is not None
            and equals(data, peer, known.logged_peer)
            and equals(data, agent, known.logged_agent)
            and equals(data, host, known.logged_host)
            and equals(data, forwarded, known.logged_forwarded)
            and (not others or others == known.others)
        ):
            return known
        visitor = Visitor(cut(data, peer), cut(data, forwarded), cut(data, agent), cut(data, host), others)
        self._identify(visitor)
        logged = len(visitor.logged_peer) + len(visitor.logged_forwarded) + len(visitor.logged_agent)
        if logged + len(visitor.logged_host) + len(visitor.key) <= _LARGEST_KEPT:
            self._slots[slot] = visitor
        return visitor

    def make_room(self, visitors: i64) -> None:
        """Grow with the number of visitors in a chunk, so that a quiet log keeps a small cache."""
        if visitors * 8 > len(self._slots) and len(self._slots) < _MOST_SLOTS:
            self._slots = self._slots * 2  # Each entry is then in its new slot, whichever that is.

    def _identify(self, visitor: Visitor) -> None:
        peer = visitor.logged_peer
        visitor.ip = self._proxies.client(b"" if peer == b"-" else peer, visitor.logged_forwarded)
        if visitor.host:
            visitor.host = normal_host(visitor.host)
        if self._decode_agent is not None:
            visitor.agent = self._decode_agent(visitor.agent)
        visitor.key = self._key(visitor)

    def _key(self, visitor: Visitor) -> bytes:
        out = self._out
        out.truncate(0)
        has_value = False
        others_used = 0
        for label, source in zip(self._labels, self._sources):  # noqa: B905
            if source == -PEER:
                value = visitor.ip
            elif source == -AGENT:
                value = visitor.agent
            elif source == -HOST:
                value = visitor.host
            else:
                value = visitor.others[others_used]
                others_used += 1
            out.write(label)
            _write_json(out, value)
            has_value = has_value or bool(value)
        return out.getvalue() if has_value else b""


def _write_json(out: BytesWriter, value: bytes) -> None:
    if not value:
        out.write(b"null")
    elif is_plain(value):
        out.append(ord('"'))
        out.write(value)
        out.append(ord('"'))
    else:
        out.write(encode(decode(value)))
