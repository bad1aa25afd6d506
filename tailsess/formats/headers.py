"""Lines that name a table's columns."""

from typing import NamedTuple

from tailsess.formats.layout import Layout
from tailsess.formats.names import fold
from tailsess.formats.plan import Plan
from tailsess.formats.reader import DATE, TIME, UNUSED, decode

MOST_COLUMNS = 2000
_SEPARATORS = ",\t;|"


class Header(NamedTuple):
    family: str
    separator: str
    """Empty for white space."""
    columns: tuple[str, ...]


def find_header(line: bytes, plan: Plan, last: Header | None) -> Header | None:
    if line[:8].lower() == b"#fields:":
        columns = tuple(decode(line[8:]).split()[:MOST_COLUMNS])
        return Header("cloudfront" if "x-edge-location" in columns else "w3c", "", columns)
    header = split_names(line)
    if header is None or header == last:
        return header
    if any(column[:1].isdigit() and ":" in column for column in header.columns):
        return None
    # A header is told from a title by naming the time, and from a bad row by naming something else too.
    layout = Layout(plan, header.family, header.columns)
    roles = {layout.role(column)[0] for column in header.columns} - {UNUSED}
    names_more = len(roles) > 1 or any(map(layout.has, (*plan.key, *plan.fields)))
    if TIME in layout.cells or DATE in layout.cells:
        return header if last is None or names_more else None
    return header if names_more and not plan.needs_time and last is None else None


def split_names(line: bytes) -> Header | None:
    """The line as a header, if its cells could be names."""
    text = decode(line).lstrip("#")
    separator = max(_SEPARATORS, key=text.count)
    if not 0 < text.count(separator) < MOST_COLUMNS or text.startswith("{") or "\0" in text:
        return None
    columns = _split(text, separator)
    if len(columns) < 2 or sum(column[:1].isdigit() for column in columns) * 2 >= len(columns):
        return None
    return _table(separator, columns)


def given_header(line: bytes, columns: tuple[str, ...]) -> Header | None:
    """The user named the columns, and the first line that has as many shows the separator."""
    text = decode(line)
    widths = {separator: len(_split(text, separator)) for separator in _SEPARATORS}
    separator = max(widths, key=lambda mark: (widths[mark] == len(columns), widths[mark]))
    if widths[separator] >= len(columns):
        return _table(separator, columns)
    return _table(" ", columns) if widths[separator] == 1 and len(text.split()) >= len(columns) else None


def _split(text: str, separator: str) -> tuple[str, ...]:
    import csv

    try:
        return tuple(
            cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        )
    except csv.Error:
        return ()


def _table(separator: str, columns: tuple[str, ...]) -> Header:
    is_edgar = {"ip", "cik", "accession"} <= set(map(fold, columns))
    return Header("edgar" if is_edgar else "tsv" if separator == "\t" else "csv", separator, columns)
