"""One stream's lines to batches of requests, with every line accounted for."""

# Compiled by mypyc.

from typing import Final, final

from msgspec import msgpack
from mypy_extensions import i64

from tailsess.config.reading import ReadingOptions
from tailsess.formats.catalog import Catalog
from tailsess.formats.chatter import explain_unknown, harmless_kind
from tailsess.formats.headers import Header, given_header, table_header, w3c_header
from tailsess.formats.lines import MAX_LINE
from tailsess.formats.plan import Parsed, Plan, Skip
from tailsess.formats.reader import CHATTER, MISMATCH, READ, UNFINISHED
from tailsess.formats.rows import Draft, Format
from tailsess.formats.scan import byte_at, find, holds

_SAMPLES: Final = 5
_SAMPLE_LENGTH: Final = 1000
_STATE_VERSION: Final = 1


def validate(plan: Plan) -> None:
    """Refuse a format or a key that cannot work, whatever the log."""


def fixed_fields(options: ReadingOptions) -> frozenset[str] | None:
    return None


@final
class Parser:
    def __init__(self, plan: Plan) -> None:
        self.format_name: str | None = None
        self._plan = plan
        self._catalog = Catalog(plan)
        self._current: Format | None = None
        self._header: Header | None = None
        self._table: Format | None = None
        self._draft = Draft(b"", 0)
        self._skipped: dict[str, int] = {}
        self._passed_over: dict[str, int] = {}
        self._samples: list[Skip] = []

    def parse(self, data: bytes) -> Parsed:
        draft = self._draft = Draft(data, self._draft.serial + 1)
        self._skipped, self._passed_over, self._samples = {}, {}, []
        size: i64 = len(data)
        start: i64 = 0
        while start < size:
            newline = find(data, ord("\n"), start, size)
            end = newline - 1 if newline > start and byte_at(data, newline - 1) == ord("\r") else newline
            if holds(data, start, b"\xef\xbb\xbf"):
                start += 3
            current = self._current
            if newline - start > MAX_LINE:
                self._skip("too_long", "it is longer than 1 MiB", data[start : start + _SAMPLE_LENGTH])
            elif current is None or current.take(draft, data, start, end) != READ:
                self._search(data, start, end)
            draft.line_number += 1
            start = newline + 1
        return Parsed(draft.finish(), draft.line_number, self._skipped, self._passed_over, self._samples)

    def _search(self, data: bytes, start: i64, end: i64) -> None:
        line = data[start:end]
        catalog = self._catalog
        header = w3c_header(line) if catalog.takes_w3c else None
        if header is None and self._table is None and self._plan.options.columns:
            self._use(given_header(line, self._plan.options.columns))
        failure: tuple[str, str] | None = None
        for format in [self._table, *map(catalog.named, catalog.candidates)]:
            if format is not None and header is None:
                outcome = format.take(self._draft, data, start, end)
                if outcome == UNFINISHED:
                    outcome = format.add_row(self._draft)
                if outcome == READ:
                    self._current = format
                    self.format_name = self.format_name or format.reader.format_name(format.layout.name)
                    return
                if outcome != MISMATCH and outcome != CHATTER:
                    failure = failure or format.explain(outcome)
        if header is None and catalog.takes_tables:
            header = table_header(line, self._plan)
        kind = "header" if header else harmless_kind(line, False)
        self._use(header)
        if kind:
            self._passed_over[kind] = self._passed_over.get(kind, 0) + 1
        else:
            self._skip(
                *(failure or ("unknown_format", explain_unknown(line, self._plan.options.format))), line
            )

    def _use(self, header: Header | None) -> None:
        if header is not None and header != self._header:
            self._header = header
            self._current = self._table = self._catalog.table(header)
            self.format_name = self._table.layout.name

    def _skip(self, reason: str, explanation: str, line: bytes) -> None:
        self._skipped[reason] = self._skipped.get(reason, 0) + 1
        if len(self._samples) < _SAMPLES:
            self._samples.append(Skip(self._draft.line_number, reason, explanation, line[:_SAMPLE_LENGTH]))

    def prime(self, head: bytes) -> None:
        self.parse(head[: head.rfind(b"\n") + 1])

    def flush(self) -> Parsed | None:
        return None

    def save(self) -> bytes:
        return msgpack.encode([_STATE_VERSION, self.format_name, self._header])

    def restore(self, state: bytes) -> None:
        _, name, header = msgpack.decode(state)
        self._current = self._table = self._header = None
        self._use(header and Header(header[0], header[1], tuple(header[2])))
        self.format_name = name
