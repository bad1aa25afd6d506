"""Every format gives the same request, and the same key for the same visitor."""

import pytest

from benchmarks.dialects import DIALECTS, HOST
from benchmarks.traffic import Hit
from tailsess.formats.batch import PAGE
from tests.formats.support import NOON, holds, read

AGENT = "Demo/1 (X11; like, this; +http://example.org/bot)"
HIT = Hit(NOON / 1e6, "198.51.100.7", AGENT, "/pricing", "https://example.net/a")
WITHOUT_AGENT = ("common", "haproxy", "regex")
WITHOUT_HOST = (*WITHOUT_AGENT, "combined", "forwarded", "w3c", "csv", "tsv")
WRAPPERS = ("Docker", "CRI", "syslog", "Compose")


@pytest.mark.parametrize("name", DIALECTS)
def test_each_format_gives_the_request(name):
    dialect = DIALECTS[name]
    reading = read(dialect.header + dialect.spell(HIT, 1234), format=dialect.format)
    [row] = reading.rows
    agent = None if name in WITHOUT_AGENT else AGENT
    host = None if name in WITHOUT_HOST + WRAPPERS else HOST
    key = {"ip": HIT.ip, "agent": agent, "host": host}
    holds(row, at=NOON, key=key, path="/pricing", status=200, bytes=1234, **key)
    assert row["row"][:3] == (b"/pricing", 200, 1234)
    assert row["row"][4] == (agent or "").encode()
    assert row["flags"] & PAGE
    expected = "custom" if "string" in name else "combined" if name in (*WRAPPERS, "forwarded") else name
    assert reading.format_name == expected


def test_one_file_may_mix_them_all():
    dialects = [dialect for dialect in DIALECTS.values() if dialect.format == "auto"] * 2
    reading = read(*(dialect.header + dialect.spell(HIT, n + 1) for n, dialect in enumerate(dialects)))
    assert reading.column("ip") == [HIT.ip] * len(dialects)
    assert reading.column("bytes") == list(range(1, len(dialects) + 1))


@pytest.mark.parametrize("name", ["combined", "haproxy", "envoy", "alb", "s3", "nginx string", "caddy"])
def test_a_line_cut_short_is_still_a_request(name):
    dialect = DIALECTS[name]
    line = dialect.spell(HIT, 1)
    holds(read(line[:-9], format=dialect.format).rows[0], ip=HIT.ip, at=NOON, path="/pricing")


def test_every_request_in_the_sample_logs_is_read(shared):
    logs = [log for log in (shared / "logs").iterdir() if log.suffix != ".tsv"]
    assert logs
    for log in logs:
        reading = read(log.read_bytes(), all_fields=False)
        assert reading.rows, log.name
        assert not reading.skipped, log.name
