"""What every reader does: cut a line into cells, each a span of it."""

# Compiled by mypyc.

from typing import Any, Final

from librt.strings import BytesWriter
from librt.vecs import vec
from msgspec.json import encode
from mypy_extensions import i64

from tailsess.formats.batch import span
from tailsess.formats.escapes import write_unescaped
from tailsess.formats.scan import byte_at, copy, holds, is_plain

# The first cells have a role. Those after them hold the other fields that were asked for.
UNUSED: Final = 0
LINE: Final = 1
TIME: Final = 2
DATE: Final = 3
PEER: Final = 4
FORWARDED: Final = 5
AGENT: Final = 6
HOST: Final = 7
REQUEST: Final = 8
METHOD: Final = 9
URL: Final = 10
PATH: Final = 11
QUERY: Final = 12
PROTOCOL: Final = 13
STATUS: Final = 14
SIZE: Final = 15
REFERRER: Final = 16
USER: Final = 17
ROLE_COUNT: Final = 18

ESCAPED: Final = 1 << 31
"""Marks a span that holds escapes, until `unescape` has run."""

# What became of a line.
READ: Final = 0
MISMATCH: Final = 1
CHATTER: Final = 2
UNFINISHED: Final = 3
"""A quoted cell goes on in the next line. The cells are those of a line cut short."""
BAD_TIME: Final = 4
KEYLESS: Final = 5


def start_of(where: i64) -> i64:
    return where >> 32


def end_of(where: i64) -> i64:
    return where & (ESCAPED - 1)


def cut(data: bytes, where: i64) -> bytes:
    return data[start_of(where) : end_of(where)] if where else b""


def equals(data: bytes, where: i64, text: bytes) -> bool:
    size = end_of(where) - start_of(where)
    return size == i64(len(text)) and (size == 0 or holds(data, start_of(where), text))


def or_null(data: bytes, where: i64) -> i64:
    """The span, or 0 if it is empty or `-`."""
    size = end_of(where) - start_of(where)
    if size > 1 or (size == 1 and byte_at(data, start_of(where)) != ord("-")):
        return where
    return 0


def decode(value: bytes) -> str:
    """Bytes that are not UTF-8 are spelt as servers log them, so different values stay different."""
    return value.decode("utf-8", "backslashreplace")


def write_text(out: BytesWriter, value: bytes) -> None:
    """As a JSON string, or null if it is empty."""
    if not len(value):
        out.write(b"null")
    elif is_plain(value):
        out.append(QUOTE)
        out.write(value)
        out.append(QUOTE)
    else:
        out.write(encode(decode(value)))


@final
@mypyc_attr(acyclic=True)
class Agent:
    """Few agents serve many visitors, so each is decoded and encoded once."""

    def __init__(self, logged: bytes, text: bytes) -> None:
        self.logged = logged
        self.text = text
        out = BytesWriter()
        write_text(out, text)
        self.json = out.getvalue()
        self._field: str | None = None

    def field(self) -> str | None:
        if self._field is None and len(self.text):
            self._field = decode(self.text)
        return self._field


_NO_AGENT: Final = Agent(b"", b"")


@final
@mypyc_attr(acyclic=True)
class Visitor:
    def __init__(self, peer: bytes, forwarded: bytes, agent: Agent, host: bytes, others: list[bytes]) -> None:
        self.logged_peer = peer
        self.logged_forwarded = forwarded
        self.logged_host = host
        self.agent = agent
        self.others = others
        """The values of the key's other fields."""
        self.ip = peer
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
        self._sources = vec[i64](layout.key_sources)
        self._visitors: list[Visitor | None] = [None] * _FEWEST_SLOTS
        self._agents = [_NO_AGENT] * _FEWEST_SLOTS
        self._mask: i64 = _FEWEST_SLOTS - 1
        self._logged_host = self._host = b""
        self._out = BytesWriter()

    def find(self, line: Reader, url_host: i64, others: list[bytes]) -> Visitor:
        data = line.data
        peer, agent = or_null(data, line.cells[PEER]), or_null(data, line.cells[AGENT])
        forwarded, host = or_null(data, line.cells[FORWARDED]), or_null(data, line.cells[HOST]) or url_host
        slot = digest(data, start_of(peer), end_of(peer)) + end_of(agent) - start_of(agent)
        if forwarded:
            slot += digest(data, start_of(forwarded), end_of(forwarded))
        for other in others:
            slot += digest(other, 0, len(other))
        slot &= self._mask
        known = self._visitors[slot]
        if (
            known is not None
            and equals(data, peer, known.logged_peer)
            and equals(data, agent, known.agent.logged)
            and equals(data, host, known.logged_host)
            and equals(data, forwarded, known.logged_forwarded)
            and (not others or others == known.others)
        ):
            return known
        if not equals(data, host, self._logged_host):
            self._logged_host = cut(data, host)
            self._host = normal_host(self._logged_host)
        visitor = Visitor(
            cut(data, peer), cut(data, forwarded), self._agent(data, agent), self._logged_host, others
        )
        visitor.ip = self._proxies.client(visitor.logged_peer, visitor.logged_forwarded)
        visitor.host = self._host
        visitor.key = self._key(visitor)
        if (
            _length(peer) + _length(forwarded) + _length(agent) + _length(host) + len(visitor.key)
            <= _LARGEST_KEPT
        ):
            self._visitors[slot] = visitor
        return visitor

    def make_room(self, visitors: i64) -> None:
        """Grow with the number of visitors in a chunk, so that a quiet log keeps a small cache."""
        if visitors * 4 > self._mask and self._mask < _MOST_SLOTS - 1:
            # Each entry is then in its new slot, whichever that is.
            self._visitors, self._agents = self._visitors * 2, self._agents * 2
            self._mask = self._mask * 2 + 1

    def _agent(self, data: bytes, where: i64) -> Agent:
        if not where:
            return _NO_AGENT
        slot = digest(data, start_of(where), end_of(where)) & self._mask
        agent = self._agents[slot]
        if not equals(data, where, agent.logged):
            logged = cut(data, where)
            agent = Agent(logged, logged if self._decode_agent is None else self._decode_agent(logged))
            if len(logged) <= _LARGEST_KEPT:
                self._agents[slot] = agent
        return agent

    def _key(self, visitor: Visitor) -> bytes:
        out = self._out
        out.truncate(0)
        values: i64 = 0
        others_used: i64 = 0
        for index in range(i64(len(self._labels))):
            out.write(self._labels[index])
            source = self._sources[index]
            if source == -AGENT:
                out.write(visitor.agent.json)
                values += len(visitor.agent.text)
                continue
            if source == -PEER:
                value = visitor.ip
            elif source == -HOST:
                value = visitor.host
            else:
                value = visitor.others[others_used]
                others_used += 1
            write_text(out, value)
            values += len(value)
        return out.getvalue() if values else b""


def _length(where: i64) -> i64:
    return end_of(where) - start_of(where)


class Reader:
    def __init__(self, cell_count: i64) -> None:
        self.data = b""
        """What the cells point into."""
        self.cells = vec[i64]([0] * cell_count)

    def read(self, data: bytes, start: i64, end: i64) -> i64:
        """Fill the cells from one line, and say what became of it."""
        raise NotImplementedError

    def begin(self, data: bytes, start: i64, end: i64) -> None:
        if self.data is not data:
            self.data = data
        self.cells[LINE] = span(start, end)

    def text(self, cell: i64) -> bytes:
        return cut(self.data, or_null(self.data, self.cells[cell]))

    def value(self, cell: i64) -> object:
        """The cell as a field."""
        text = self.text(cell)
        return decode(text) if text else None

    def add_unforeseen(self, fields: dict[str, Any]) -> None:
        """Add the fields that have no cell, in a format whose lines name their own."""

    def format_name(self, family: str) -> str:
        """A more exact name for the format of the line just read, if there is one."""
        return family

    def unescape(self, escape: i64) -> None:
        """Move to a copy of the line that is followed by the plain text of its escaped cells."""
        cells = self.cells
        start = start_of(cells[LINE])
        out = BytesWriter()
        copy(out, self.data, start, end_of(cells[LINE]))
        for cell in range(i64(LINE), i64(len(cells))):
            where = cells[cell]
            if where & ESCAPED:
                out.append(ord('"'))  # By the quote before it, a JSON string is told from a number.
                moved: i64 = len(out)
                write_unescaped(out, self.data, start_of(where), end_of(where), escape)
                cells[cell] = span(moved, len(out))
            elif where:
                cells[cell] = where - span(start, start)
        self.data = out.getvalue()
