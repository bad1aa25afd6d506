"""JSON lines to the bytes that a destination gets. In every encoding a record is one line."""

import csv
import io
import re
from datetime import datetime
from typing import Any

import msgspec

from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.text import printable

EXTRA = "extra"
"""The last CSV column: a JSON object of the record's fields that have no column of their own."""

_USUAL_COLUMNS = {
    "sessions": "start end duration requests pages bytes errors entry exit referrer"
    " bot bot_kind suspect reason",
    "begins": "session start entry referrer bot bot_kind",
    "requests": "session time method path query status bytes referrer",
}
_MOST_COLUMNS = 128
_LONGEST_NAME = 64
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001
# A spreadsheet that is set to part cells at semicolons starts one after each, whatever the quoting.
_THEN_FORMULA = rf"""(?=['"]*[{re.escape("".join(_FORMULA_STARTS))}])"""
_SEMICOLON = re.compile(";" + _THEN_FORMULA)
_GUARDED_SEMICOLON = re.compile(";'" + _THEN_FORMULA)

_decode_records = msgspec.json.Decoder(dict[str, Any]).decode_lines


class Encoder:
    """JSON lines, which pass as they are. One encoder serves one file or connection at a time."""

    media_type = "application/x-ndjson"

    def begin(self, first_line: bytes = b"") -> None:
        """Turn to another file or connection, which is empty or already starts with `first_line`."""

    def encode(self, lines: bytes) -> bytes:
        return lines

    def identity(self, encoded_line: bytes) -> bytes:
        """What is the same about a record, whichever file it is written to. Empty for a header."""
        return encoded_line


class EdgarEncoder(Encoder):
    media_type = "text/csv"

    def encode(self, lines: bytes) -> bytes:
        return to_edgar(lines)


class CsvEncoder(Encoder):
    """The columns are those of the header already written, else the first record's and the usual ones."""

    media_type = "text/csv; charset=utf-8"

    def __init__(self, settings: Settings) -> None:
        of_kinds = [name for kind in settings.emit for name in _USUAL_COLUMNS[kind].split()]
        self._usual = ["visitor", *settings.key, *of_kinds]
        self._columns: list[str] = []

    def begin(self, first_line: bytes = b"") -> None:
        header = next(csv.reader(first_line.decode("utf-8-sig", "replace").splitlines()), [])
        if first_line and not (header[:2] == ["type", "id"] and header[-1] == EXTRA):
            raise UsageError("it does not start with a CSV header written by tailsess, so name a new file")
        self._columns = header[:-1]

    def encode(self, lines: bytes) -> bytes:
        records = _decode_records(lines)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if not self._columns:
            own = list(filter(_suits_a_header, records[0] if records else ()))[:_MOST_COLUMNS]
            self._columns = list(dict.fromkeys(["type", "id", *own, *self._usual]))
            writer.writerow([*self._columns, EXTRA])
        writer.writerows(map(self._row, records))
        return text.getvalue().encode()

    def identity(self, encoded_line: bytes) -> bytes:
        return b"" if encoded_line.startswith(b"type,id,") else b",".join(encoded_line.split(b",", 2)[:2])

    def _row(self, record: dict[str, Any]) -> list[object]:
        row = [to_cell(record.pop(name, None)) for name in self._columns]
        row.append(to_cell(record or None))
        return row


def _suits_a_header(name: str) -> bool:
    """A JSON log's field names are a stranger's text too."""
    return name != EXTRA and len(name) <= _LONGEST_NAME and to_cell(name) == name


def make_encoder(encoding: str, settings: Settings) -> Encoder:
    return CsvEncoder(settings) if encoding == "csv" else EdgarEncoder() if encoding == "edgar" else Encoder()


def to_cell(value: object) -> object:
    """Text that a spreadsheet would run gets a leading apostrophe. Lists, objects and booleans are JSON."""
    if type(value) is str:
        text = _SEMICOLON.sub(";'", printable(value))
        return "'" + text if text.lstrip("' ").startswith(_FORMULA_STARTS) else text
    if value is None or type(value) in (int, float):
        return value
    encoded = msgspec.json.encode(value).decode()
    if not encoded.isprintable():
        import json

        encoded = json.dumps(value, separators=(",", ":"))
    return _SEMICOLON.sub(r"\\u003b", encoded)


def from_cell(cell: str) -> str | None:
    """A text cell as it was before `to_cell`, except that invisible characters stay spelt out."""
    guarded = cell.startswith("'") and cell.lstrip("' ").startswith(_FORMULA_STARTS)
    return _GUARDED_SEMICOLON.sub(";", cell[1:] if guarded else cell) or None


class _EdgarFields(msgspec.Struct, gc=False):
    # Any, because a request record carries whatever its log line had under these names.
    type: Any = None
    parent: Any = None
    ip: Any = None
    visitor: Any = None
    start: Any = None
    end: Any = None
    duration: Any = None
    requests: Any = None


_decode_edgar_fields = msgspec.json.Decoder(_EdgarFields).decode_lines


def to_edgar(lines: bytes) -> bytes:
    """`ip,first,last,duration,count` of each session but sub-sessions. The duration counts both ends."""
    rows = []
    for record in _decode_edgar_fields(lines):
        if record.type != "session" or record.parent:
            continue
        who, start, end, seconds = record.ip or record.visitor, record.start, record.end, record.duration
        if "." in start or "." in end:
            seconds = (datetime.fromisoformat(end[:19]) - datetime.fromisoformat(start[:19])).total_seconds()
        if not who.replace(".", "").isalnum():
            who = _quoted(str(to_cell(who)))
        length = int(seconds) + 1
        rows.append(f"{who},{start[:10]} {start[11:19]},{end[:10]} {end[11:19]},{length},{record.requests}\n")
    return "".join(rows).encode()


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell
