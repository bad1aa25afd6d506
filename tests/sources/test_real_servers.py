import random
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.reference import Hit, log_of, sessions
from tests.sources.servers import (
    accepts,
    free_port,
    nginx,
    program,
    replayed,
    running,
    started,
    wait_for_requests,
    wait_until,
)

pytestmark = pytest.mark.slow
TERMS = ("--timeout", "1s", "--lateness", "2s")


def browse(servers, chance, count, step):
    """Each visitor takes every third step off, long enough for a session to end."""
    for _ in range(count):
        visitor = chance.choice([visitor for visitor in range(12) if (visitor + step // 2) % 3])
        chance.choice(servers)(visitor, f"/{visitor}")
        time.sleep(1 / count)


@pytest.mark.parametrize(
    "way", ["create\ndelaycompress\npostrotate\nkill -USR1 $(cat {pid})\nendscript", "copytruncate\ndateext"]
)
def test_nginx_under_logrotate_gives_the_sessions_of_a_replay(tmp_path, way):
    live, whole, output = tmp_path / "access.log", tmp_path / "whole.txt", tmp_path / "sessions.jsonl"
    rules = way.format(pid=tmp_path / "web" / "nginx.pid")
    (tmp_path / "rotate.conf").write_text(
        f"{live} {{\nrotate 20\ncompress\ndateformat -%Y%m%d-%s\n{rules}\n}}\n"
    )
    rotate = [program("logrotate"), "--force", "--state", tmp_path / "rotate.state", tmp_path / "rotate.conf"]
    chance = random.Random(1)
    with nginx(tmp_path / "web", live, whole) as visit, ExitStack() as daemon:
        for step in range(9):
            if step in (0, 6):
                process = daemon.enter_context(started(tmp_path / "state", "run", live, "-o", output, *TERMS))
            if step == 3:
                process.kill()
            browse([visit], chance, 50, step)
            # What is logged between logrotate's copy and its truncation is beyond any reader.
            with subprocess.Popen(rotate) as rotating:
                while "create" in way and rotating.poll() is None:
                    visit("busy", "/")
            assert rotating.returncode == 0
        got = wait_for_requests(output, whole.read_bytes().count(b"\n"))
    assert len(list(tmp_path.glob("access.log*.gz"))) >= 8
    assert got == replayed(whole, *TERMS)
    assert len(got) > 13


def test_three_nginx_by_syslog_give_the_sessions_of_their_merged_logs(tmp_path):
    port, path, output = free_port(), tmp_path / "log.sock", tmp_path / "sessions.jsonl"
    places = [f"127.0.0.1:{port}", f"127.0.0.1:{port},tag=two,nohostname", f"unix:{path}"]
    logs = [tmp_path / f"{number}.log" for number in range(3)]
    sources = [f"syslog+udp://127.0.0.1:{port}", f"syslog+unix://{path}"]
    chance = random.Random(2)
    with started(tmp_path / "state", "run", *sources, "-o", output, *TERMS), ExitStack() as stack:
        servers = [
            stack.enter_context(nginx(log.with_suffix(""), log, f"syslog:server={place}"))
            for log, place in zip(logs, places, strict=True)
        ]
        for step in range(7):
            browse(servers[: 3 if step < 4 else 2], chance, 60, step)
        got = wait_for_requests(output, 7 * 60)
    assert got == replayed(*logs, *TERMS)
    assert len(got) > 12


@pytest.mark.parametrize(
    "how",
    ['TCP_Framing="traditional"', 'TCP_Framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format"'],
)
def test_rsyslog_forwards_a_file(tmp_path, how):
    port, output = free_port(), tmp_path / "sessions.jsonl"
    hits = [Hit(1_700_000_000 + n // 50, f"192.0.2.{n % 7 + n // 500}") for n in range(1000)]
    (tmp_path / "access.log").write_bytes(log_of(hits))
    (tmp_path / "rsyslog.conf").write_text(f"""
        global(workDirectory="{tmp_path}")
        module(load="imfile")
        input(type="imfile" File="{tmp_path}/access.log" Tag="nginx" ruleset="web")
        ruleset(name="web") {{ action(type="omfwd" target="127.0.0.1" port="{port}" protocol="tcp" {how}) }}
    """)
    with started(tmp_path / "state", "run", f"syslog+tcp://127.0.0.1:{port}", "-o", output, *TERMS):
        wait_until(lambda: accepts(port))
        with running(program("rsyslogd"), "-n", "-f", tmp_path / "rsyslog.conf", "-i", tmp_path / "pid"):
            assert wait_for_requests(output, len(hits)) == sessions(hits, timeout=1)
