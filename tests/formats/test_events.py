"""Tables and JSON with the user's own fields."""

import pytest

from tailsess.formats.parser import Parser
from tests.formats.support import NOON, combined, holds, only, plan_for, read


@pytest.mark.parametrize(
    "lines",
    [
        ["ip,time,url,bytes", "a,1741780800,/x,1234"],
        [
            "\ufeffsep=;\r",
            "Export of March;;\r",
            ";;;\r",
            "IP Address;Time Stamp;URL;Bytes\r",
            "a;1741780800;/x;1.234\r",
        ],
        ['"Client", "Date", "Time", "Page", "Size"', ' "a" , 2025-03-12 , 12:00:00 , /x , "1,234",extra'],
        ["ip | time | url | bytes", "a | 1741780800 | /x | 1234.0"],
        ["note,ip,time,url,bytes", '"two ""quoted""', "", 'lines, here",a,1741780800,/x,1234'],
    ],
)
def test_a_table_however_it_was_saved(lines):
    [row] = read(*lines).rows
    holds(row, ip="a", at=NOON, path="/x", bytes=1234)


def test_a_quote_that_never_closes_swallows_no_row():
    reading = read("ip,time,url", 'a,1741780800,"/x', "b,1741780800", 'c,1741780800,"/z')
    assert list(zip(reading.column("ip"), reading.column("path"), strict=True)) == [
        ("a", "/x"),
        ("b", None),
        ("c", "/z"),
    ]


def test_a_bad_row_is_not_taken_for_a_new_header():
    reading = read("ip,time,unit", "a,never,day", "b,1741780800,day", "time,ip", "1741780800,c")
    assert (reading.column("ip"), reading.skipped) == (["b", "c"], {"bad_time": 1})


def test_columns_name_a_table_without_a_header():
    holds(only("7;x;1741780800", columns="member,-,time", key="member"), key={"member": "7"}, at=NOON)


def test_a_header_is_learnt_from_the_head_of_a_stream():
    parser = Parser(plan_for())
    parser.prime(b"ip,time\na,1741780800\nb,17")
    assert parser.parse(b"c,1741780800\n").batch.keys == [b'"ip":"c","agent":null,"host":null']


def test_json_values_keep_their_types_and_paths_can_be_mapped():
    line = (
        '{"at": 1741780800, "who": {"id": 7, "from": "192.0.2.1:80"}, "time": 0.25,'
        '"tags": ["a", {"b": null}],'
        f'"ok": true, "name": "\\ud83d\\ude00\\ud800\\n", "big": {10**30}, "deep": {"[" * 99}{"]" * 99}}}'
    )
    row = only(line, field=["time=at", "ip=who.from", "member=who.id"], key="member,ip")
    holds(row, at=NOON, key={"member": "7", "ip": "192.0.2.1"}, member=7, time=0.25, ok=True)
    holds(row, tags=["a", {"b": None}], name="😀\ufffd\n", big=str(10**30), deep="[" * 99 + "]" * 99)


def test_json_as_nginx_writes_it_without_escape_json():
    holds(only(b'{"msec":1741780800,"remote_addr":"a","http_user_agent":"\\x22\xff"}'), agent='"\\xff')


def test_caddys_headers_are_fields_and_name_the_client():
    headers = '{"X-Forwarded-For":["203.0.113.1","198.51.100.8"],"X-Team":["red"]}'
    line = f'{{"ts":1741780800,"request":{{"remote_ip":"10.0.0.1","headers":{headers}}}}}'
    row = only(line, fields=["request.headers.x-team"], all_fields=False)
    assert (row["key"]["ip"], row["request.headers.x-team"]) == ("198.51.100.8", "red")


def test_only_the_fields_asked_for_are_given():
    [fields] = Parser(plan_for(["status", "http_referer", "nothing"], False)).parse(
        combined(rest='404 1 "/from"\n').encode()
    ).batch.fields  # fmt: skip
    assert fields == {"status": 404, "http_referer": "/from"}


@pytest.mark.parametrize(
    ("lines", "options", "advice"),
    [
        (["member,time", "7,1741780800"], {}, "--key some of time, member"),
        (['{"member":7,"host":"example.org","time":1741780800}'], {}, "--key"),
        ([combined()], {"key": "ip,cookie_uid"}, "no field cookie_uid"),
        (["ip,time", "a,1741780800"], {"field": ["agent=browser"]}, "--field names browser"),
        ([combined() + "\r" + combined()], {}, "carriage return"),
        (['{"ip":"a","ts":1},{"ip":"b","ts":2}'], {}, "each event on one line"),
        (["ip,when"], {}, "--field time=NAME"),
        (["ip,time\n".encode("utf-16")], {}, "UTF-16"),
    ],
)
def test_what_would_be_one_giant_session_or_none_is_explained(lines, options, advice):
    reading = read(*lines, **options)
    assert not reading.rows
    assert advice in reading.explanations[0]


def test_state_saved_under_other_options_is_accepted():
    before, after = Parser(plan_for()), Parser(plan_for(format="combined"))
    before.parse(b"ip,time\n")
    after.restore(before.save())
    assert after.parse(b"a,1741780800\n" + combined().encode() + b"\n").batch.count() == 1
