"""The common and combined log formats, with whatever servers put before and after them."""

# Compiled by mypyc.

from typing import Final, final

from mypy_extensions import i64

from tailsess.formats.addresses import looks_like_address
from tailsess.formats.batch import span
from tailsess.formats.escapes import BACKSLASH, QUOTE
from tailsess.formats.layout import Layout
from tailsess.formats.numbers import is_digit
from tailsess.formats.reader import (
    AGENT,
    ESCAPED,
    FORWARDED,
    HOST,
    MISMATCH,
    PEER,
    READ,
    REFERRER,
    REQUEST,
    SIZE,
    STATUS,
    TIME,
    USER,
    Reader,
    end_of,
    or_null,
)
from tailsess.formats.scan import byte_at, find, find_either, holds
from tailsess.formats.wrappers import is_iso_stamp

COLUMNS: Final = (
    "host",
    "remote_addr",
    "remote_user",
    "time_local",
    "request",
    "status",
    "body_bytes_sent",
    "http_referer",
    "http_user_agent",
    "http_x_forwarded_for",
)

_SPACE: Final = 0x20
_STAMP_LENGTH: Final = 26
_LONGEST_STAMP: Final = 40


@final
class NcsaReader(Reader):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.cell_count)

    def read(self, data: bytes, start: i64, end: i64) -> i64:
        self.begin(data, start, end)
        cells = self.cells
        cells[HOST] = cells[USER] = cells[STATUS] = cells[SIZE] = 0
        cells[REFERRER] = cells[AGENT] = cells[FORWARDED] = 0
        at = find(data, _SPACE, start, end)
        if holds(data, at, b" - - [") and (closing := _stamp_end(data, at + 6, end)):
            cells[PEER] = span(start, at)
            cells[TIME] = span(at + 6, closing)
        elif not (closing := self._read_unusual_start(data, start, end)):
            return MISMATCH

        cells[REQUEST] = request = _quoted(data, closing + 2, end, True)
        escapes = request | cells[USER]
        at = end_of(request) + 2
        if request and at < end:
            stop = find(data, _SPACE, at, end)
            cells[STATUS] = span(at, stop)
            at = find(data, _SPACE, stop + 1, end)
            if stop < end and byte_at(data, stop + 1) != QUOTE:
                cells[SIZE] = span(stop + 1, at)
                stop = at
            if referrer := _quoted(data, stop + 1, end, False):
                cells[REFERRER] = referrer
                if agent := _quoted(data, end_of(referrer) + 2, end, False):
                    cells[AGENT] = agent
                    cells[FORWARDED] = _quoted(data, end_of(agent) + 2, end, False) & ~ESCAPED
                escapes |= referrer | agent
        if escapes & ESCAPED:
            self.unescape(BACKSLASH)
        return READ

    def _read_unusual_start(self, data: bytes, start: i64, end: i64) -> i64:
        """`[host] client [ident user] [time]`. Returns where the time ends, or 0."""
        opening = find(data, ord("["), start + 1, end)
        while not (closing := _stamp_end(data, opening + 1, end)):
            if opening == end:
                return 0
            opening = find(data, ord("["), opening + 1, end)
        stop = opening - 1
        if byte_at(data, stop) != _SPACE or stop == start:
            return 0
        self.cells[TIME] = span(opening + 1, closing)

        at = _client_end(data, start, stop)
        if not (holds(data, at, b" - ") or at == stop):
            client = _client_after_prefix(data, start, at, stop)
            if client == at + 1 and _could_be_host(data, start, at):
                self.cells[HOST] = span(start, at)
            start, at = client, _client_end(data, client, stop)
        self.cells[PEER] = span(start, at)
        user = find(data, _SPACE, at + 1, stop) + 1
        if user < stop and not holds(data, user, b'"" '):
            escaped = ESCAPED if find(data, BACKSLASH, user, stop) < stop else 0
            self.cells[USER] = or_null(data, span(user, stop) | escaped)
        return closing

    def format_name(self, family: str) -> str:
        name = "combined" if self.cells[AGENT] else "common"
        return f"vhost_{name}" if self.cells[HOST] else name


def _stamp_end(data: bytes, start: i64, end: i64) -> i64:
    """Where a stamp that starts here ends, if the request or the end of the line follows it. Else 0."""
    at = start + _STAMP_LENGTH
    if at >= end or byte_at(data, at) != ord("]"):
        at = find(data, ord("]"), start, min(end, start + _LONGEST_STAMP))
    if at >= end or byte_at(data, at) != ord("]") or not is_digit(byte_at(data, start)):
        return 0
    return (
        at
        if at + 2 >= end or (byte_at(data, at + 2) == QUOTE and byte_at(data, at + 1) == _SPACE)
        else i64(0)
    )


def _client_end(data: bytes, start: i64, end: i64) -> i64:
    """The end of one word, or of a list of forwarded addresses and the peer that may follow it."""
    at = find(data, _SPACE, start, end)
    is_list = byte_at(data, start) == QUOTE or byte_at(data, at - 1) == ord(",")
    while at < end and byte_at(data, at - 1) == ord(","):
        at = find(data, _SPACE, at + 1, end)
    if is_list and at < end and looks_like_address(data, at + 1, peer_end := find(data, _SPACE, at + 1, end)):
        return peer_end
    return at


def _client_after_prefix(data: bytes, start: i64, first_end: i64, stop: i64) -> i64:
    """Where the client starts. The second word is not `-`, so it is an ident or the first is a prefix."""
    second_end = _client_end(data, first_end + 1, stop)
    if looks_like_address(data, first_end + 1, second_end):
        return first_end + 1
    if looks_like_address(data, start, first_end) or byte_at(data, start) == QUOTE:
        return start
    at = second_end + 1
    while at < stop:
        word_end = find(data, _SPACE, at, stop)
        if looks_like_address(data, at, word_end) and holds(data, word_end, b" - "):
            return at
        at = word_end + 1
    return first_end + 1 if holds(data, second_end, b" - ") and second_end + 3 < stop else start


def _could_be_host(data: bytes, start: i64, end: i64) -> bool:
    """Rather than the time or the pod that `kubectl logs` puts first."""
    return not is_iso_stamp(data, start) and find(data, ord("/"), start, end) == end


def _quoted(data: bytes, opening: i64, end: i64, is_request: bool) -> i64:
    """The span within the quotes that open here, or 0. A quote that ends no word was left unescaped."""
    if opening >= end or byte_at(data, opening) != QUOTE:
        return 0
    escaped: i64 = 0
    at = find_either(data, QUOTE, BACKSLASH, opening + 1, end)
    while at < end:
        if byte_at(data, at) == BACKSLASH:
            escaped = ESCAPED
            at += 1
        elif at + 1 == end:
            break
        elif byte_at(data, at + 1) == _SPACE:
            status = byte_at(data, at + 2)
            if not is_request or is_digit(status) or status == ord("-") or at + 2 == end:
                break
        at = find_either(data, QUOTE, BACKSLASH, at + 1, end)
    return span(opening + 1, at) | escaped
