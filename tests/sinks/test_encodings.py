import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailsess.config.settings import Settings
from tailsess.sinks.encodings import CsvEncoder, from_cell, to_cell, to_edgar
from tailsess.text import printable
from tests.sinks.support import lines_of, session


def rows_of(*records):
    return list(csv.DictReader(io.StringIO(CsvEncoder(Settings()).encode(lines_of(*records)).decode())))


def test_csv_has_columns_for_the_first_records_fields_and_keeps_later_ones_in_extra():
    request = {"type": "request", "id": "r", "time": "2026-01-01T00:00:00Z", "extra": 1}
    first, second, third = rows_of(session(1, country="NL"), session(2, cart=["a", "b"]), request)
    assert (first["country"], first["extra"], first["host"]) == ("NL", "", "")
    assert json.loads(second["extra"]) == {"cart": ["a", "b"]}
    assert json.loads(third["extra"]) == {"time": "2026-01-01T00:00:00Z", "extra": 1}


def test_csv_follows_a_header_that_is_already_there():
    encoder = CsvEncoder(Settings())
    encoder.begin(b"type,id,b,a,extra\r")
    assert encoder.encode(lines_of({"type": "t", "id": "i", "a": True, "b": -2.5})) == b"t,i,-2.5,true,\n"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\n=1"])
def test_no_cell_or_column_name_is_a_formula(text):
    [row] = rows_of(session(1, agent=text, **{text: 1}))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in (*row, *row.values()))
    assert json.loads(row["extra"]) == {text: 1}


@pytest.mark.parametrize("text", ["a;=1+1;", "a;+1", "a;-1", 'a;"@SUM(A1)', "a;;=1", "=1;=2"])
def test_no_formula_appears_when_a_spreadsheet_parts_cells_at_semicolons(text):
    written = CsvEncoder(Settings()).encode(lines_of(session(1, agent=text, tags=[text], **{text: 1})))
    cells = [cell for row in csv.reader(written.decode().splitlines(), delimiter=";") for cell in row]
    assert not any(cell.lstrip('"').startswith(tuple("=+-@")) for cell in cells)


def test_the_semicolons_of_an_ordinary_agent_are_left_alone():
    agent = "Mozilla/5.0 (compatible; Examplebot/2.1; +https://example.net/bot)"
    assert to_cell(agent) == agent


@given(st.text(st.sampled_from("=;'\",@ a\n\r\x1b\u2028é"), min_size=1))
def test_a_record_is_one_printable_line_and_its_text_can_be_read_back(text):
    record = session(1, agent=text, tags=[text])
    _, line = CsvEncoder(Settings()).encode(lines_of(record)).decode().splitlines()
    [row] = rows_of(record)
    assert line.isprintable()
    assert from_cell(row["agent"]) == printable(text)
    assert json.loads(row["tags"]) == [text]


def test_null_is_an_empty_cell():
    assert to_cell(None) is None
    assert from_cell("") is None


@pytest.mark.parametrize(
    ("fields", "row"),
    [
        ({}, "10.0.0.1,2026-05-28 20:26:40,2026-05-28 20:31:02,263,9"),
        ({"ip": None}, "v1,2026-05-28 20:26:40,2026-05-28 20:31:02,263,9"),
        ({"ip": "=a,b"}, '"\'=a,b",2026-05-28 20:26:40,2026-05-28 20:31:02,263,9'),
        (
            {"start": "2026-05-28T20:26:40.9Z", "end": "2026-05-28T20:26:41.1Z", "duration": 0.2},
            "10.0.0.1,2026-05-28 20:26:40,2026-05-28 20:26:41,2,9",
        ),
    ],
)
def test_edgar_counts_both_ends(fields, row):
    assert to_edgar(lines_of(session(1, **fields))).decode() == row + "\n"


def test_edgar_has_only_whole_sessions():
    assert to_edgar(lines_of(session(1, parent="p"), {"type": "request", "start": 5})) == b""


def test_a_record_with_very_many_fields_does_not_make_a_huge_header():
    fields = {f"field{n}": n for n in range(20_000)} | {"x" * 100_000: 1}
    header = CsvEncoder(Settings()).encode(lines_of(session(1, **fields))).partition(b"\n")[0]
    assert len(header) < 5000
