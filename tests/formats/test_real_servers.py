"""Logs written by real servers give the requests that were sent to them."""

import http.client
import os
import subprocess
import time
from contextlib import closing

import pytest

from tests.formats.support import read
from tests.sources.servers import accepts, free_port, program, running, wait_until

pytestmark = pytest.mark.slow

# The target, the user agent, and the client that a proxy would have forwarded.
REQUESTS = [
    ("/", "Plain/1", "198.51.100.1"),
    ("/a%20b?x=1&y=2", 'Quote "11\\" Back\\', "198.51.100.2"),
    ("/q'[1]", "Café (a, b; c) {d|e}", "2001:db8::3"),
]
NGINX_FORMATS = {
    "main": """'$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
        '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"'""",
    "json": """escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","request":"$request",'
        '"status":$status,"http_user_agent":"$http_user_agent","xff":"$http_x_forwarded_for"}'""",
    "own": """'$msec $remote_addr:$remote_port $scheme://$host$request_uri $status $cookie_uid '
        '"$http_x_forwarded_for" "$http_user_agent"'""",
}
APACHE_FORMATS = {
    "vhost": r'"%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\" \"%{X-Forwarded-For}i\""',
    "own": r'"%{%F %T}t.%{usec_frac}t %a %{X-Forwarded-For}i %{uid}C \"%r\" %>s %D \"%{User-Agent}i\""',
}
ZONE = "Asia/Kathmandu"


def serve(port, logs, *command, **options):
    """Send the requests to a server that keeps a zone other than UTC, and return their statuses."""
    statuses = []
    with running(*command, env=os.environ | {"TZ": ZONE} | options.pop("env", {}), **options):
        wait_until(lambda: accepts(port))
        for target, agent, client in REQUESTS:
            headers = {"User-Agent": agent.encode(), "X-Forwarded-For": client, "Cookie": "a=b; uid=u7"}
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", target, headers=headers)
                statuses.append(connection.getresponse().status)
            wait_until(lambda: all(log.read_bytes().count(b"\n") >= len(statuses) for log in logs))
    return statuses


def verify(log, statuses, has_headers=True, **options):
    reading = read(log.read_bytes(), timezone=ZONE, **options)
    assert not reading.skipped, reading.explanations
    assert reading.column("status") == statuses
    assert reading.column("path") == [target.partition("?")[0] for target, _, _ in REQUESTS]
    assert reading.column("query") == [None, "x=1&y=2", None]
    assert all(abs(at / 1e6 - time.time()) < 600 for at in reading.column("at"))
    expected = [(ip, agent) if has_headers else ("127.0.0.1", None) for _, agent, ip in REQUESTS]
    assert [(key["ip"], key["agent"]) for key in reading.column("key")] == expected
    return reading


def test_nginx(tmp_path):
    port = free_port()
    directives = {name: f"log_format {name} {text};" for name, text in NGINX_FORMATS.items()}
    temporaries = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "conf").write_text(f"""
        daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{
            {"".join(f"{kind}_temp_path {tmp_path};" for kind in temporaries)}
            {"".join(f"{text} access_log {tmp_path}/{name} {name};" for name, text in directives.items())}
            server {{ listen 127.0.0.1:{port}; return 200 ok; }}
        }}""")
    logs = [tmp_path / name for name in directives]
    statuses = serve(port, logs, program("nginx"), "-e", tmp_path / "errors", "-c", tmp_path / "conf")
    verify(tmp_path / "main", statuses)
    verify(tmp_path / "json", statuses)
    readings = [verify(tmp_path / name, statuses, format=text) for name, text in directives.items()]
    assert readings[-1].column("cookie_uid") == ["u7"] * 3


def test_apache(tmp_path):
    port = free_port()
    directives = {name: f"LogFormat {text} {name}" for name, text in APACHE_FORMATS.items()}
    logging = "\n".join(f"{text}\nCustomLog {tmp_path}/{name} {name}" for name, text in directives.items())
    (tmp_path / "conf").write_text(f"""
        LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
        LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
        ServerName example.org
        Listen 127.0.0.1:{port}
        PidFile {tmp_path}/pid
        ErrorLog {tmp_path}/errors
        DocumentRoot {tmp_path}
        {logging}""")
    logs = [tmp_path / name for name in directives]
    statuses = serve(port, logs, program("apache2"), "-X", "-d", tmp_path, "-f", tmp_path / "conf")
    assert verify(tmp_path / "vhost", statuses).column("host") == ["example.org"] * 3
    readings = [verify(tmp_path / name, statuses, format=text) for name, text in directives.items()]
    assert readings[-1].column("cookie_uid") == ["u7"] * 3
    assert set(read((tmp_path / "errors").read_bytes()).skipped) == set()


def test_caddy(tmp_path):
    port, log = free_port(), tmp_path / "log"
    (tmp_path / "Caddyfile").write_text(
        f"{{\nadmin off\nauto_https off\n}}\n"
        f"http://:{port} {{\nbind 127.0.0.1\nlog\nerror /q* 500\nrespond ok\n}}"
    )
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
    # Its access log and all else that it says go to stderr together, as in a container.
    with log.open("wb") as out:
        command = program("caddy"), "run", "--config", tmp_path / "Caddyfile"
        statuses = serve(port, [log], *command, stderr=out, env=homes)
    reading = verify(log, statuses)
    assert (reading.format_name, reading.passed_over["chatter"] > 0) == ("caddy", True)


def test_haproxy(tmp_path):
    port, log = free_port(), tmp_path / "log"
    (tmp_path / "conf").write_text(f"""
        global
            log stdout format rfc5424 local0
        frontend www
            mode http
            log global
            option httplog
            option dontlognull
            timeout client 5s
            bind 127.0.0.1:{port}
            capture request header User-Agent len 200
            http-request return status 200\n""")
    with log.open("wb") as out:
        command = program("haproxy"), "-db", "-f", tmp_path / "conf"
        statuses = serve(port, [log], *command, stdout=out, stderr=subprocess.DEVNULL)
    assert verify(log, statuses, has_headers=False).format_name == "haproxy"
