"""Lines to plain values, for comparing."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from tailsess.config.load import load_settings
from tailsess.formats.batch import Request
from tailsess.formats.parser import Parser
from tailsess.formats.plan import Plan

NOON = int(datetime.fromisoformat("2025-03-12T12:00:00Z").timestamp()) * 1_000_000


def plan_for(fields=(), all_fields=True, **options):
    settings = load_settings({"timezone": "UTC", **options}, {})
    return Plan(settings, settings.key, frozenset(fields), all_fields)


def combined(start="192.0.2.1 - -", time="12/Mar/2025:12:00:00 +0000", request="GET /a HTTP/1.1", rest=None):
    return f'{start} [{time}] "{request}" ' + ('200 10 "-" "Demo/1"' if rest is None else rest)


@dataclass
class Reading:
    rows: list = field(default_factory=list)
    lines: int = 0
    skipped: Counter = field(default_factory=Counter)
    passed_over: Counter = field(default_factory=Counter)
    explanations: list = field(default_factory=list, compare=False)
    format_name: str | None = None

    def add(self, parsed):
        batch = parsed.batch
        assert parsed.lines == batch.count() + sum(parsed.skipped.values()) + sum(parsed.passed_over.values())
        batch.first_line = self.lines + 1
        self.rows += [_row(Request(batch, index)) for index in range(batch.count())]
        self.lines += parsed.lines
        self.skipped.update(parsed.skipped)
        self.passed_over.update(parsed.passed_over)
        self.explanations += [skip.explanation for skip in parsed.samples]

    def column(self, name):
        return [row.get(name) for row in self.rows]


def _row(request):
    fields = request.fields() if request.batch.fields else {}
    msgspec.msgpack.encode(fields)
    msgspec.json.encode(fields)
    return {
        **fields,
        "at": request.time(),
        "key": msgspec.json.decode(b"{" + request.key() + b"}"),
        "row": (request.path(), request.status(), request.size(), request.referrer(), request.agent()),
        "flags": request.flags(),
        "line": request.line_number(),
        "digest": request.digest(),
    }


def read_chunks(chunks, plan, restart=False):
    parser, reading = Parser(plan), Reading()
    for chunk in chunks:
        reading.add(parser.parse(chunk))
        if restart:
            state, parser = parser.save(), Parser(plan)
            parser.restore(state)
    if rest := parser.flush():
        reading.add(rest)
    reading.format_name = parser.format_name
    return reading


def read(*lines, **options):
    data = b"".join((line.encode() if isinstance(line, str) else line) + b"\n" for line in lines)
    return read_chunks([data], plan_for(**options))


def only(*lines, **options):
    reading = read(*lines, **options)
    assert (len(reading.rows), reading.explanations) == (1, [])
    return reading.rows[0]


def holds(row, **expected):
    assert {name: row.get(name) for name in expected} == expected
