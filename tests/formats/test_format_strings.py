import pytest

from tailsess.errors import UsageError
from tailsess.formats.parser import fixed_fields, validate
from tests.formats.support import NOON, combined, holds, only, plan_for, read

NGINX = """log_format main escape=default '$remote_addr - $remote_user [$time_local] "$request" '  # it's long
    '$status $body_bytes_sent "$http_referer" '
    "\\"$http_user_agent\\" ${cookie_uid}";"""
APACHE = r"""LogFormat "%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\" %{uid}C" tracked"""


@pytest.mark.parametrize("pasted", [NGINX, APACHE, APACHE.split('"', 1)[1].rsplit('"', 1)[0]])
def test_a_directive_pasted_as_it_is(pasted):
    line = combined("192.0.2.1 - two words", rest=r'200 10 "-" "a \" b\x22" u7')
    row = only(line, format=pasted, key="cookie_uid")
    holds(row, key={"cookie_uid": "u7"}, at=NOON, ip="192.0.2.1", user="two words", agent='a " b"', bytes=10)


@pytest.mark.parametrize(
    ("string", "line", "expected"),
    [
        (
            "$time_local $remote_addr:$remote_port $request $status",
            "12/Mar/2025:12:00:00 +0000 2001:db8::1:443 GET /a HTTP/1.1 200",
            {"ip": "2001:db8::1", "remote_port": "443", "path": "/a", "status": 200},
        ),
        (
            '$msec $remote_addr $request "$http_user_agent"',
            '1741780800.000 a GET /a b HTTP/1.1 "x y"',
            {"path": "/a b", "agent": "x y"},
        ),
        (
            "$msec\\t$remote_addr\\t$scheme://$host$uri$is_args$args",
            "1741780800.000\ta\thttps://example.org/a?b",
            {"host": "example.org", "path": "/a", "query": "b"},
        ),
        (
            "$http_x_forwarded_for $upstream_addr $msec",
            "198.51.100.8, 10.0.0.1 10.0.0.2:80 : 10.0.0.3:80 1741780800",
            {"ip": "198.51.100.8", "upstream_addr": "10.0.0.2:80 : 10.0.0.3:80"},
        ),
        (
            """escape=json '{"t":"$time_iso8601","c":"$remote_addr","s":$status,"u":"$http_user_agent"}'""",
            r'{"t":"2025-03-12T12:00:00+00:00","c":"a","s":200,"u":"\u0007\""}',
            {"ip": "a", "status": 200, "agent": '\a"'},
        ),
        ("$time_iso8601 $host app: $remote_addr", "2025-03-12T12:00:00Z h app: a", {"ip": "a", "host": "h"}),
        ("[%{%d/%m/%Y %T}t] %a 100%%", "[12/03/2025 12:00:00] a 100%", {"ip": "a"}),
        ("%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t %a", "12/Mar/2025 13:00:00.000 +0100 a", {"ip": "a"}),
        (r"(?P<time>\d+) (?<ip>\S+)(?: (?P<team>\w+))?", "at 1741780800 a", {"ip": "a", "team": None}),
    ],
)
def test_shapes(string, line, expected):
    holds(only(line, format=string), at=NOON, **expected)


def test_a_line_in_another_format_is_skipped():
    assert not read(combined(), format="$host $remote_addr [$time_local] $status").rows


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"format": "combind"}, "one of alb"),
        ({"format": "$remote_addr $status"}, "no time"),
        ({"format": "$msec $status"}, "none of the key's fields"),
        ({"format": "%h %t %Z"}, "%Z"),
        ({"format": "(?P<time>"}, "regular expression"),
        ({"format": "combined", "key": "ip,cookie_uid"}, "no field cookie_uid"),
        ({"format": "haproxy", "columns": "ip,time"}, "--columns"),
    ],
)
def test_what_cannot_work_is_refused_before_reading(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        validate(plan_for(**options))


def test_fixed_fields():
    assert fixed_fields(plan_for().options) is None
    assert {"cookie_uid", "path", "remote_addr"} <= fixed_fields(plan_for(format=NGINX).options)
