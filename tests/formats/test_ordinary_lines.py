import json

import pytest

from tailsess.formats.batch import ASSET, PAGE, ROBOTS_TXT
from tailsess.formats.lines import MAX_LINE, LineCutter
from tests.formats.support import NOON, combined, holds, only, read


@pytest.mark.parametrize(
    ("logged", "agent"),
    [
        (rb"11\" Slate", '11" Slate'),
        (rb"11\x22 Slate", '11" Slate'),
        (rb"back\\", "back\\"),
        (rb"caf\xC3\xA9", "café"),
        (b"caf\xe9", r"caf\xe9"),
        (b'un"escaped', 'un"escaped'),
        (b"-", None),
        (b"", None),
    ],
)
def test_agents(logged, agent):
    row = only(combined(rest="200 1 ").encode() + b'"-" "' + logged + b'"')
    assert row.get("agent") == row["key"]["agent"] == agent


@pytest.mark.parametrize(
    ("request_line", "expected"),
    [
        ("-", {"method": None, "path": None}),
        ("", {"method": None, "path": None}),
        (r"\x16\x03\x01 \x02", {"method": None, "path": None}),
        ("GET /ping", {"path": "/ping", "protocol": None}),
        ("GET /a b.html?q=1#top HTTP/2", {"path": "/a b.html", "query": "q=1", "protocol": "HTTP/2"}),
        (r"GET /a\" b HTTP/1.1", {"path": '/a" b'}),
        ("GET http://u:p@Example.org:81/x?y HTTP/1.0", {"host": "example.org", "path": "/x"}),
        ("GET https://example.org?y HTTP/1.0", {"host": "example.org", "path": "/"}),
        ("OPTIONS * HTTP/1.0", {"method": "OPTIONS", "path": None}),
        ("CONNECT example.org:443 HTTP/1.1", {"path": None, "host": None}),
        ("M-SEARCH /x HTTP/1.1", {"method": "M-SEARCH", "path": "/x"}),
    ],
)
def test_request_lines(request_line, expected):
    holds(only(combined(request=request_line)), status=200, agent="Demo/1", **expected)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("192.0.2.1 - two words", {"ip": "192.0.2.1", "user": "two words", "host": None}),
        ("192.0.2.1 - [01/Jan/2000:00:00:00 +0000] x", {"ip": "192.0.2.1", "at": NOON}),
        ('192.0.2.1 - ""', {"user": None}),
        ("192.0.2.1 ident name", {"ip": "192.0.2.1", "user": "name", "host": None}),
        ("192.0.2.1", {"ip": "192.0.2.1"}),
        ("Gate.example.net - -", {"ip": "Gate.example.net"}),
        ("example.org:443 gate.example.net - -", {"ip": "gate.example.net", "host": "example.org"}),
        ("192.0.2.9:80 2001:DB8:0::1 - name", {"ip": "2001:db8::1", "host": "192.0.2.9", "user": "name"}),
        ("[::ffff:192.0.2.1]:5000 - -", {"ip": "192.0.2.1"}),
        ("198.51.100.1, 10.0.0.1 - -", {"ip": "198.51.100.1"}),
        ('"198.51.100.1" 10.0.0.1 - -', {"ip": "198.51.100.1", "host": None}),
        ("2025-03-12T12:00:00.1Z 192.0.2.1 - -", {"ip": "192.0.2.1", "host": None}),
        ("[pod/web/nginx] 192.0.2.1 - -", {"ip": "192.0.2.1", "host": None}),
        ("some other prefix 192.0.2.1 - -", {"ip": "192.0.2.1", "host": None}),
        ("\ufeff192.0.2.1 - -", {"ip": "192.0.2.1"}),
        ("\0\0\000192.0.2.1 - -", {"ip": "192.0.2.1"}),
        ("<190>Mar  2 12:00:00 web1 nginx: 192.0.2.1 - -", {"ip": "192.0.2.1", "host": None}),
        ('<190>1 2025-03-12T12:00:00Z web1 nginx - - [a b="\\]"] gate - -', {"ip": "gate", "host": None}),
        ("2025-03-12T12:00:00+01:00 web1 nginx[3]: gate - -", {"ip": "gate", "host": None}),
    ],
)
def test_what_comes_before_the_time(start, expected):
    holds(only(combined(start) + "\r"), agent="Demo/1", **expected)


@pytest.mark.parametrize(
    ("peer", "forwarded", "trusted", "client"),
    [
        ("10.0.0.5", "203.0.113.9, 198.51.100.8:4711, 172.31.0.1", "private", "198.51.100.8"),
        ("192.0.2.4", "198.51.100.8", "private", "192.0.2.4"),
        ("192.0.2.4", "198.51.100.8, 10.0.0.1", "private,192.0.2.0/24", "198.51.100.8"),
        ("10.0.0.5", "198.51.100.8", "none", "10.0.0.5"),
        ("172.32.0.1", "198.51.100.8", "private", "172.32.0.1"),
        ("169.254.0.1", "198.51.100.8", "private", "169.254.0.1"),
        ("fd00::1", "[2001:db8:0::1]:80", "private", "2001:db8::1"),
        ("unix:", "198.51.100.8", "private", "198.51.100.8"),
        ("10.0.0.5", "192.168.1.7, 10.0.0.9", "private", "192.168.1.7"),
        ("10.0.0.5", "198.51.100.8, unknown", "private", "10.0.0.5"),
        ("10.0.0.5", "10.0.0.7:8080", "private", "10.0.0.5"),
        ("10.0.0.5", "for=198.51.100.8;proto=https", "private", "198.51.100.8"),
    ],
)
def test_the_real_client(peer, forwarded, trusted, client):
    assert only(combined(f"{peer} - -") + f' "{forwarded}"', trusted_proxies=trusted)["key"]["ip"] == client


@pytest.mark.parametrize(
    ("path", "status", "assets", "flags"),
    [
        ("/v1.2/", 304, "default", PAGE),
        ("/a", 301, "default", 0),
        ("/a.WOFF2?v=1", 200, "default", ASSET),
        ("/a?file=b.css", 200, "default", PAGE),
        ("/a.pdf", 200, "default", PAGE),
        ("/a.pdf", 200, "default,pdf", ASSET),
        ("/a.css", 200, "none", PAGE),
        ("/robots.txt", 404, "default", ROBOTS_TXT),
    ],
)
def test_pages(path, status, assets, flags):
    assert only(combined(request=f"GET {path} HTTP/1.1", rest=f"{status} 1"), assets=assets)["flags"] == flags


def test_visitors_that_share_a_cache_slot_keep_their_own_keys():
    visitors = [(f"192.0.2.{n % 50}", f"Demo/{n % 70:02}") for n in range(1500)]
    lines = [combined(f"{ip} - -", rest=f'200 1 "-" "{agent}"') for ip, agent in visitors]
    assert [(key["ip"], key["agent"]) for key in read(*lines).column("key")] == visitors


def test_chatter_is_no_fault_but_a_broken_request_is():
    reading = read(
        "",
        '2025/03/12 12:00:00 [error] 7#7: *1 open() failed, request: "GET /x HTTP/1.1"',
        "web-1  | ready to serve",
        '{"level":"info","ts":1,"msg":"serving"}',
        '{"level":"error","ts":1,"logger":"http.log.error","msg":"x","request":{"remote_ip":"192.0.2.1"}}',
        'web-1  | who knows "GET /x HTTP/1.1"',
        "nonsense",
        combined(time="31/Feb/2025:12:00:00 +0000"),
    )
    assert reading.passed_over == {"blank": 1, "chatter": 4}
    assert reading.skipped == {"unknown_format": 2, "bad_time": 1}


def test_pieces_of_a_container_line_are_joined():
    line, stamp = combined(request=f"GET /{'a' * 20_000} HTTP/1.1"), "2025-03-12T12:00:00.1Z"
    reading = read(
        f"{stamp} stdout P {line[:30]}",
        f"{stamp} stderr F a remark",
        f"{stamp} stdout F {line[30:]}",
        *(
            json.dumps({"log": log, "stream": "stdout"}, separators=",:")
            for log in (line[:16384], line[16384:] + "\n")
        ),
        f"{stamp} stdout P {line}",
    )
    assert [(len(row["path"]), row["agent"]) for row in reading.rows] == [(20_001, "Demo/1")] * 3
    assert (reading.passed_over, reading.lines) == ({"fragment": 2, "chatter": 1}, 6)


def test_a_line_over_the_limit_is_skipped_whole_or_in_pieces():
    fits = combined().ljust(MAX_LINE)
    piece = "2025-03-12T12:00:00.1Z stdout %s " + "x" * (MAX_LINE // 2)
    reading = read(fits, fits + " ", piece % "P", piece % "P", piece % "F", combined())
    assert (reading.column("line"), reading.skipped) == ([1, 6], {"too_long": 2})


@pytest.mark.parametrize("block_size", [4093, MAX_LINE])
def test_the_cutter_drops_only_lines_over_the_limit(block_size):
    data = b"a\n" + b"x" * (MAX_LINE + 1) + b"\n" + b"y" * MAX_LINE + b"\nlast"
    cutter = LineCutter()
    cuts = [cutter.feed(data[at : at + block_size]) for at in range(0, len(data), block_size)]
    assert cutter.pending == 4
    lines, dropped = zip(*cuts, cutter.finish(), strict=True)
    assert (b"".join(lines), sum(dropped)) == (b"a\n" + b"y" * MAX_LINE + b"\nlast\n", 1)
