import json
import socket
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.analytics.logs import GOOGLEBOT, MIDNIGHT, Hit, address, log_of
from tests.web.daemons import TAILSESS, Daemon, until

RULES = '@DebugSession(counter="status", colname="status") select status from Request;'


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Three sessions have closed, and one is open. Posts go to other years."""
    folder = tmp_path_factory.mktemp("api")
    hits = [
        Hit(MIDNIGHT, address(1), "/a"),
        Hit(MIDNIGHT + 10, address(2), agent=GOOGLEBOT),
        Hit(MIDNIGHT + 40, address(1), "/b", "https://a.example/"),
        Hit(MIDNIGHT + 3600, address(1), "/a"),
        *(Hit(MIDNIGHT + 7200 + step, address(3), f"/{step}") for step in range(3)),
    ]
    (folder / "log").write_bytes(log_of(hits) + b"not a request\n")
    (folder / "rules").write_text(RULES)
    with Daemon(folder, folder / "log", "--rules", folder / "rules", "-o", folder / "out") as daemon:
        until(lambda: len(daemon.get("/overview")["recent"]) == 3)
        yield daemon


def test_posts_count_in_their_hour_in_seconds_or_milliseconds(daemon):
    for number in range(101):
        assert daemon.post(1519152523, number, "impression") == 200
    assert daemon.post(1519152523000, 7) == 200
    assert daemon.ask("/analytics?timestamp=1519153199999&user=8&event=click", "POST").status == 200
    assert daemon.post(1519153200, "next-hour") == 200
    for timestamp in 1519149600, 1519152523000, "2018-02-20T19:48:00+01:00":
        answer = daemon.get(f"/analytics?timestamp={timestamp}")
        assert answer == {"uniqueUsers": 101, "clicks": 2, "impressions": 101}
    assert daemon.get("/analytics?timestamp=1519149599") == {"uniqueUsers": 0, "clicks": 0, "impressions": 0}


def test_a_range_joins_its_users(daemon):
    series = daemon.get("/analytics/range?from=2026-05-29&to=2026-05-29T03:30")
    assert [period["unique_users"] for period in series["periods"]] == [1, 1, 1, 0]
    assert (series["total"]["unique_users"], series["total"]["impressions"]) == (2, 6)
    assert daemon.get("/analytics/range?by=day")["periods"][-1]["bot_sessions"] == 1
    assert len(daemon.get("/analytics/range?from=2025-05-29")["periods"]) == 365 * 24 + 3


def test_statistics_and_who_is_online(daemon):
    stats = daemon.get("/stats?quantiles=0,1&top=1")
    assert (stats["duration"]["mean"], stats["duration"]["quantiles"]) == (20, {"0": 0, "1": 40})
    assert (stats["bounce_rate"], stats["entries"]) == (0.5, [{"name": "/a", "count": 2}])
    (visit,) = daemon.get("/online?who=people")["sessions"]
    assert (visit["client"], visit["record"]["pages"]) == (address(3), 3)
    assert 0 < visit["closes_in"] <= 1861


def test_health_metrics_and_counters(daemon):
    assert daemon.get("/healthz") == {"status": "ok"}
    assert daemon.get("/counters") == {"status-200": 7}
    families = text_string_to_metric_families(daemon.ask("/metrics").body.decode())
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert samples["tailsess_lines_total",] == 8
    assert samples["tailsess_open_sessions",] == 1
    assert samples["tailsess_closed_sessions_total", "timeout"] == 3
    assert samples["tailsess_rule_counter_total", "status-200"] == 7
    assert sum(value for key, value in samples.items() if key[0] == "tailsess_skipped_lines_total") == 1
    assert {"tailsess_sink_backlog_bytes", "tailsess_close_lag_seconds"} < {key[0] for key in samples}


def test_the_page_comes_with_a_strict_policy(daemon):
    page = daemon.ask("/")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert daemon.ask("/page.js").headers.get_content_type() == "text/javascript"
    assert [daemon.ask("/nothing").status, daemon.ask("/stats", "DELETE").status] == [404, 405]


@pytest.mark.parametrize(
    ("method", "target", "name"),
    [
        ("GET", "/analytics", "timestamp"),
        ("GET", "/analytics?timestamp=soon", "timestamp"),
        ("GET", "/analytics?timestamp=-1", "timestamp"),
        ("GET", "/analytics?timestamp=1519152523000000", "timestamp"),
        ("GET", "/analytics?timestamp=1&timestamp=2", "timestamp"),
        ("POST", "/analytics?timestamp=1&event=click", "userId"),
        ("POST", "/analytics?timestamp=1&event=click&userId=", "userId"),
        ("POST", f"/analytics?timestamp=1&event=click&user={'x' * 1025}", "user"),
        ("POST", "/analytics?timestamp=1&event=hover&userId=1", "event"),
        ("GET", "/analytics/range?by=week", "by"),
        ("GET", "/analytics/range?from=2026-01-02&to=2026-01-01", "from"),
        ("GET", "/analytics/range?from=0", "from"),
        ("GET", "/analytics/range?to=later", "to"),
        ("GET", "/analytics/range?form=0", "'form'"),
        ("GET", "/stats?quantiles=95", "quantiles"),
        ("GET", "/overview?limit=9999", "limit: expected a whole number from 0 to 500"),
        ("GET", "/online?sort=age", "sort: expected one of closing, longest, newest, pages"),
        ("GET", f"/online?search={'x' * 201}", "search"),
    ],
    ids=lambda value: value[:50],
)
def test_a_bad_parameter_is_named_and_nothing_is_counted(daemon, method, target, name):
    answer = daemon.ask(target, method)
    assert answer.status == 400
    assert f"parameter {name}" in answer.json()["error"]
    assert daemon.get("/analytics?timestamp=1")["uniqueUsers"] == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_can_neither_read_nor_post(daemon, headers):
    assert daemon.ask("/overview", headers=headers).status == daemon.post(1, "x", headers=headers) == 403
    own = {"Host": f"localhost:{daemon.port}", "Origin": f"http://localhost:{daemon.port}"}
    assert daemon.get("/analytics?timestamp=1", own)["clicks"] == 0


def test_a_malformed_request_leaves_no_trace_in_the_log(daemon):
    before = daemon.messages.read_text()
    with socket.create_connection(("127.0.0.1", daemon.port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert daemon.messages.read_text() == before


def test_a_port_in_use_is_a_clear_error(daemon, tmp_path):
    command = [*TAILSESS, "run", "--listen", str(daemon.port), "--state-dir", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "already in use" in result.stderr


def test_a_session_arrives_as_an_event_and_a_stop_ends_the_stream(tmp_path):
    (log := tmp_path / "log").touch()
    with Daemon(tmp_path, log, "--timeout", "100ms", "--emit", "sessions,requests") as daemon:
        with daemon.connect() as connection:
            connection.request("GET", "/events")
            stream = connection.getresponse()
            log.write_bytes(Hit(MIDNIGHT, path="/live").line())
            record = json.loads(next(line for line in stream if line.startswith(b"data: "))[6:])
            assert (record["type"], record["entry"]) == ("session", "/live")
            daemon.process.terminate()
            assert daemon.process.wait(30) == 0
        assert "Traceback" not in daemon.messages.read_text()
