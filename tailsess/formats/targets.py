"""What was asked for: the parts of a request line or URL, and whether the path is a page."""

# Compiled by mypyc.

from functools import cache
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from tailsess.formats.batch import ASSET, PAGE, ROBOTS_TXT, span
from tailsess.formats.numbers import is_digit
from tailsess.formats.reader import (
    METHOD,
    PATH,
    PROTOCOL,
    QUERY,
    REQUEST,
    URL,
    Reader,
    cut,
    end_of,
    equals,
    or_null,
    start_of,
)
from tailsess.formats.scan import byte_at, find, find_either, holds

_LONGEST_EXTENSION: Final = 12


@final
class Target:
    """Spans of one line, whichever cells its format has."""

    def __init__(self) -> None:
        self.method: i64 = 0
        self.protocol: i64 = 0
        self.url: i64 = 0
        self.host: i64 = 0
        """Of an absolute URL."""
        self.path: i64 = 0

    def read(self, line: Reader) -> None:
        data = line.data
        self.method = self.protocol = self.host = self.path = self.url = 0
        if request := line.cells[REQUEST]:
            self._split_request(data, start_of(request), end_of(request))
        if not self.url:
            self.url = or_null(data, line.cells[URL]) or or_null(data, line.cells[PATH])
        if self.url:
            self._split_url(data, start_of(self.url), end_of(self.url))

    def _split_request(self, data: bytes, start: i64, end: i64) -> None:
        at = start
        while at < end and ord("A") <= byte_at(data, at) <= ord("z"):
            at += 1
        if at == end or byte_at(data, at) != ord(" "):
            at = find(data, ord(" "), at, end)
            if byte_at(data, start) == ord("/"):  # Some JSON logs call the URL the request.
                self.url = span(start, end)
            if not data[start:at].replace(b"-", b"").isalpha() or at == end:
                return
        self.method = span(start, at)
        protocol = end - 8 if byte_at(data, end - 9) == ord(" ") else end - 6
        if protocol > at and holds(data, protocol - 1, b" HTTP/"):
            self.protocol = span(protocol, end)
            end = protocol - 1
        while at < end and byte_at(data, at) == ord(" "):
            at += 1
        while at < end and byte_at(data, end - 1) == ord(" "):
            end -= 1
        self.url = or_null(data, span(at, end))

    def _split_url(self, data: bytes, start: i64, end: i64) -> None:
        end = find_either(data, ord("?"), ord("#"), start, end)
        if byte_at(data, start) != ord("/"):
            slashes = find(data, ord("/"), start, end)
            if slashes > start and slashes + 2 <= end and holds(data, slashes - 1, b"://"):
                start = find(data, ord("/"), slashes + 2, end)
                at_sign = find(data, ord("@"), slashes + 2, start)
                self.host = span(at_sign + 1 if at_sign < start else slashes + 2, start)
                if start == end:
                    start, end = slashes, slashes + 1
            elif self.method or byte_at(data, start) == ord("*"):
                return  # `OPTIONS *` and `CONNECT host:443` have no path.
        if start < end:
            self.path = span(start, end)

    def text(self, line: Reader, role: i64) -> bytes:
        """The method, protocol, path, query or URL."""
        data = line.data
        if role == PATH:
            return cut(data, self.path)
        if role == METHOD:
            return cut(data, self.method) or line.text(METHOD)
        if role == PROTOCOL:
            return cut(data, self.protocol) or line.text(PROTOCOL)
        url = cut(data, self.url)
        if ord("?") in url:
            return url if role == URL else url.partition(b"?")[2].partition(b"#")[0]
        query = line.text(QUERY).removeprefix(b"?")
        if role == QUERY:
            return query
        return url + b"?" + query if query else url


def _extension_code(data: bytes, start: i64, end: i64) -> i64:
    """The letters and digits after the last dot, in any case, as one number. 0 if there are none."""
    code: i64 = 0
    at = end - 1
    while at >= start:
        byte = byte_at(data, at)
        if byte == ord("."):
            return code
        if at < end - _LONGEST_EXTENSION:
            break
        if ord("a") <= byte | 0x20 <= ord("z"):
            code = code * 37 + (byte & 0x1F)
        elif is_digit(byte):
            code = code * 37 + byte - ord("0") + 27
        else:
            break
        at -= 1
    return 0


@final
class Pages:
    def __init__(self, assets: tuple[str, ...]) -> None:
        # An open hash table, because a set would box every number that is looked up.
        self._mask: i64 = (8 << len(assets).bit_length()) - 1
        self._codes = vec[i64]([0] * (self._mask + 1))
        for extension in assets:
            code = _extension_code(b"." + extension.encode(), 0, len(extension) + 1)
            self._codes[self._slot(code)] = code

    def _slot(self, code: i64) -> i64:
        slot = code & self._mask
        while self._codes[slot] and self._codes[slot] != code:
            slot = (slot + 1) & self._mask
        return slot

    def flags(self, data: bytes, path: i64, status: i64) -> i64:
        if not path:
            return 0
        flags: i64 = PAGE if status == 0 or 200 <= status < 300 or status == 304 else 0
        end = find(data, ord(";"), start_of(path), end_of(path))  # As in /logo.png;jsessionid=1.
        if code := _extension_code(data, start_of(path), end):
            if self._codes[self._slot(code)]:
                flags = ASSET
            if equals(data, path, b"/robots.txt"):
                flags |= ROBOTS_TXT
        return flags


@cache
def pages_without(assets: tuple[str, ...]) -> Pages:
    return Pages(assets)


def is_page(path: bytes, status: int, assets: tuple[str, ...]) -> bool:
    """For a path with no query, and a status that is 0 if none was logged."""
    return bool(pages_without(assets).flags(path, span(0, len(path)), status) & PAGE)
