"""Lines described by a regular expression with named groups."""

# Compiled by mypyc.

from typing import Any, final

from mypy_extensions import i64

from tailsess.errors import UsageError
from tailsess.formats.batch import span
from tailsess.formats.escapes import BACKSLASH
from tailsess.formats.layout import Layout
from tailsess.formats.reader import ESCAPED, MISMATCH, READ, Reader
from tailsess.formats.scan import find


def is_pattern(text: str) -> bool:
    return "(?P<" in text or "(?<" in text


class Pattern:
    """Runs on RE2, so that no line, whoever wrote it, takes longer than its length."""

    def __init__(self, text: str) -> None:
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.log_errors = False
        try:
            self._compiled: Any = re2.compile(text.encode(errors="surrogateescape"), options)
        except re2.error as error:
            why = error.args[0].decode(errors="replace")
            raise UsageError(f"--format is not a regular expression in RE2's syntax: {why}.") from None
        groups = sorted((number, name) for name, number in self._compiled.groupindex.items())
        self._numbers = [number for number, _ in groups]
        self.names: list[str] = [name.decode() if isinstance(name, bytes) else name for _, name in groups]

    def spans(self, line: bytes) -> list[tuple[int, int]] | None:
        """Of each named group, with -1 for one that took no part."""
        match = self._compiled.search(line)
        return None if match is None else [match.span(number) for number in self._numbers]


@final
class PatternReader(Reader):
    def __init__(self, layout: Layout, pattern: Pattern) -> None:
        super().__init__(layout.cell_count)
        self._pattern = pattern
        self._targets: list[int] = layout.cells

    def read(self, data: bytes, start: i64, end: i64) -> i64:
        groups = self._pattern.spans(data[start:end])
        if groups is None:
            return MISMATCH
        self.begin(data, start, end)
        escaped = ESCAPED if find(data, BACKSLASH, start, end) < end else 0
        for cell, (first, last) in zip(self._targets, groups):  # noqa: B905
            self.cells[cell] = span(start + first, start + last) | escaped if first < last else 0
        if escaped:
            self.unescape(BACKSLASH)
        return READ
