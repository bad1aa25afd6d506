"""Damaged lines of every format: no exception, no line unaccounted for, and no effect of chunking.

For a longer run: FUZZ_SEEDS=100000 pytest -m slow tests/formats/test_fuzz.py
"""

import os
import random

import pytest

from benchmarks.dialects import DIALECTS
from benchmarks.traffic import Hit
from tailsess.formats.parser import Parser
from tests.formats.support import NOON, plan_for, read_chunks

SPLINTERS = [
    *(bytes([byte]) for byte in b'"\\ ,;\t:[]{}|-/?#%+.\r\n\0\xff09'),
    *(b"\\u", b"\\ud83d", b"\\x2", b'""', b"://", b"9" * 25, b"1e999", b"\xef\xbb\xbf", b"[" * 40, b"<13>1 "),
    *(b"2025-03-12T12:00:00Z stdout P ", b"2025-03-12T12:00:00Z stderr F ", b"01/02/2025 1:00", b"a | "),
    *(b"2025-10-26 02:30:00", b"\n#Fields: ", b"\nip,time,agent\n", b"::", b"for="),
]
KEYS = ["ip,agent,host", "ip,url", "user,status,query"]


def damaged(rng, line):
    for _ in range(rng.choice((0, 1, 1, 2, 6))):
        at = rng.randrange(len(line) + 1)
        match rng.randrange(5):
            case 0:
                line = line[:at] if rng.random() < 0.7 else line[at:]
            case 1:
                line = line[:at] + line[at + rng.randrange(1, 30) :]
            case _:
                line = line[:at] + rng.choice(SPLINTERS) + line[at + rng.randrange(2) :]
    return line


def check_seed(seed):
    rng = random.Random(seed)
    dialects = rng.sample(list(DIALECTS.values()), rng.choice((1, 1, 3)))
    data = b""
    for n in range(30):
        dialect = rng.choice(dialects)
        ip, agent = rng.choice(("10.0.0.1", "192.0.2.7", "2001:db8::1")), rng.choice(("-", "A b", 'C\\"'))
        line = dialect.spell(Hit(NOON / 1e6 + n / 4, ip, agent, rng.choice(("/a", "/b.css?c")), "-"), n)
        data += (dialect.header * (n % 10 == 0)).encode() + damaged(rng, line.encode()) + b"\n"
    plan = plan_for(
        ["path", "time", "request.headers"],
        all_fields=rng.random() < 0.5,
        format=dialects[0].format,
        key=rng.choice(KEYS),
        timezone=rng.choice(("UTC", "Europe/Berlin")),
    )._replace(needs_time=rng.random() < 0.9)

    whole = read_chunks([data], plan)
    assert whole.lines == data.count(b"\n"), seed
    lines = [line + b"\n" for line in data.split(b"\n")[:-1]]
    assert read_chunks(lines, plan, restart=seed % 4 == 0) == whole, seed


def test_damaged_lines():
    for seed in range(150):
        check_seed(seed)


@pytest.mark.slow
def test_many_damaged_lines():
    for seed in range(150, int(os.environ.get("FUZZ_SEEDS", "2000"))):
        check_seed(seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "filler", [b"[", b'"', b"\\", b" ", b", ", b'{"a":', b'"a":1,', b"1 ", b" [1", b'\\" ']
)
def test_a_huge_line_of_one_thing_does_not_hang(filler):
    parser = Parser(plan_for())
    for start in (b"", b"{", b"a b ", b'10.0.0.1 - - [12/Mar/2025:12:00:00 +0000] "GET /" 200 1 "-" "-" "'):
        assert parser.parse(start + filler * (1_000_000 // len(filler)) + b"\n").lines == 1


@pytest.mark.parametrize("name", DIALECTS)
def test_the_saved_state_is_steady_and_holds_no_client(name):
    dialect = DIALECTS[name]
    parser, states = Parser(plan_for(format=dialect.format)), set()
    parser.parse(dialect.header.encode())
    for n in range(3):
        parser.parse(
            dialect.spell(Hit(NOON / 1e6 + n * 4000, "192.0.2.7", "A", "/", "-"), n).encode() + b"\n"
        )
        states.add(parser.save())
    [state] = states
    assert b"192.0.2.7" not in state
