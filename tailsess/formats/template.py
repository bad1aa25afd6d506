"""Lines of variables with fixed text between them, as nginx, Apache and most proxies write."""

# Compiled by mypyc.

from typing import Final, final

from mypy_extensions import i64

from tailsess.formats.batch import span
from tailsess.formats.escapes import BACKSLASH, QUOTE
from tailsess.formats.layout import Layout
from tailsess.formats.numbers import is_digit
from tailsess.formats.reader import ESCAPED, MISMATCH, READ, UNUSED, Reader, end_of, start_of
from tailsess.formats.scan import byte_at, find, find_either, holds

# What a variable may hold, when it is not in quotes.
TEXT: Final = 0
WORD: Final = 1
NUMBER: Final = 2
LIST: Final = 3
"""Words parted by `, ` or ` : `."""

_SPACE: Final[i64] = 0x20
_NEWLINE: Final[i64] = 0x0A
_NO_MATCH: Final = -1


@final
class Step:
    """One variable, and the text that ends it."""

    def __init__(self, cell: i64, kind: i64) -> None:
        self.cell = cell
        self.kind = kind
        self.delimiter = b""
        self.quoted = False
        self.is_plain_word = False
        """The commonest step: it ends at the next space, whatever it holds."""
        self.passes: i64 = 0
        """How often the delimiter occurs within the value."""
        self.overlap: i64 = 0
        """How much of the delimiter is left for the next step."""
        self.split_at: i64 = 0
        """The colon before a port, or the slash that starts a path: what follows is the second cell's."""
        self.second_cell: i64 = UNUSED


@final
class TemplateReader(Reader):
    def __init__(self, layout: Layout, start: bytes, steps: list[Step], required: i64, escaped: bool) -> None:
        """A line may be cut short anywhere in or after the step with the index `required`."""
        super().__init__(layout.cell_count)
        self._start = start
        self._steps = steps
        for step in steps:
            step.is_plain_word = step.kind == WORD and step.delimiter == b" " and not step.passes
        self._required = required
        self._escape: i64 = BACKSLASH if escaped else _NEWLINE

    def read(self, data: bytes, start: i64, end: i64) -> i64:
        if not holds(data, start, self._start):
            return MISMATCH
        self.begin(data, start, end)
        cells = self.cells
        at = start + len(self._start)
        escapes: i64 = 0
        index: i64 = 0
        for step in self._steps:
            where: i64 = 0
            if at >= end:
                if index <= self._required:
                    return MISMATCH
            elif step.quoted and byte_at(data, at) == QUOTE:
                where = _quoted(data, at + 1, end, step.delimiter, self._escape)
                at = end_of(where) + 1 + len(step.delimiter)
            elif step.is_plain_word:
                where = span(at, find(data, _SPACE, at, end))
                at = end_of(where) + 1
            else:
                where = _bare(data, at, end, step, self._escape)
                if where == _NO_MATCH:
                    return MISMATCH
                at = end_of(where) + len(step.delimiter) - step.overlap
            if step.split_at:
                where = self._split(data, where, step)
            cells[step.cell] = where
            escapes |= where
            index += 1  # noqa: SIM113 (`enumerate` would box it)
        if escapes & ESCAPED:
            self.unescape(BACKSLASH)
        return READ

    def _split(self, data: bytes, where: i64, step: Step) -> i64:
        start, end = start_of(where), end_of(where)
        if step.split_at == ord(":"):
            at = end - 1
            while at >= start and is_digit(byte_at(data, at)):
                at -= 1
            at, rest = (at, at + 1) if at >= start and byte_at(data, at) == ord(":") else (end, end)
        else:
            at = rest = find(data, step.split_at, start, end)
        self.cells[step.second_cell] = span(rest, end) | (where & ESCAPED) if rest < end else i64(0)
        return span(start, at) | (where & ESCAPED) if start < at else i64(0)


def _quoted(data: bytes, start: i64, end: i64, delimiter: bytes, escape: i64) -> i64:
    """A quote that is not followed by the delimiter was left unescaped."""
    escaped: i64 = 0
    at = find_either(data, QUOTE, escape, start, end)
    while at < end:
        if byte_at(data, at) != QUOTE:
            escaped = ESCAPED if escape == BACKSLASH else 0
            at += 1
        elif at + 1 == end or holds(data, at + 1, delimiter or b" "):
            break
        at = find_either(data, QUOTE, escape, at + 1, end)
    return span(start, at) | escaped


def _bare(data: bytes, start: i64, end: i64, step: Step, escape: i64) -> i64:
    delimiter, kind, passes = step.delimiter, step.kind, step.passes
    first = byte_at(delimiter, 0) or (_NEWLINE if kind == TEXT else _SPACE)
    other = escape if kind == TEXT or kind == LIST else _SPACE
    if kind == NUMBER and not _starts_number(byte_at(data, start)) and byte_at(data, start) != first:
        return _NO_MATCH
    escaped: i64 = 0
    at = find_either(data, first, other, start, end)
    while at < end:
        byte = byte_at(data, at)
        if byte == BACKSLASH and byte == other:
            escaped = ESCAPED
            at += 1
        elif (
            kind == LIST and byte == _SPACE and (byte_at(data, at - 1) == ord(",") or holds(data, at, b" : "))
        ):
            at += 2 if byte_at(data, at + 1) == ord(":") else 0
        elif byte == first and (len(delimiter) <= 1 or holds(data, at, delimiter)):
            if not passes or byte_at(data, at - 1) == ord("-"):
                break
            passes -= 1
        elif byte == _SPACE and other == _SPACE:
            return _NO_MATCH
        at = find_either(data, first, other, at + 1, end)
    return span(start, at) | escaped


def _starts_number(byte: i64) -> bool:
    return is_digit(byte) or byte == ord("-") or byte == ord("+")
