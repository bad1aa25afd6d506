"""`tailsess run` and `tailsess demo` as real processes."""

import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial

import pytest

from tests import reference
from tests.daemon.site import LogWriter
from tests.reference import Hit, log_of, records_in

TAILSESS = [sys.executable, "-m", "tailsess"]
NOON = 1_900_000_000


class Process:
    """Started as systemd would start it."""

    def __init__(self, stack, arguments, errors):
        self.errors = errors
        self.notices = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind(address := f"\0tailsess-test-{os.urandom(8).hex()}")
        self.notices.settimeout(30)
        environ = os.environ | {"NOTIFY_SOCKET": "@" + address[1:], "WATCHDOG_USEC": "300000"}
        with errors.open("wb") as stderr:
            command = [*TAILSESS, "run", *arguments]
            popen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=environ)
        self.popen = stack.enter_context(popen)
        stack.callback(popen.kill)

    def says(self, *words):
        def said():
            notice = self.notices.recv(4096).decode()
            return all(word in notice for word in words)

        until(said)

    def reload(self):
        self.popen.send_signal(signal.SIGHUP)
        self.says("RELOADING=1")
        self.says("READY=1")

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        output = self.popen.communicate(timeout=30)[0]
        assert self.popen.returncode == 0, self.errors.read_text()
        assert all(line.startswith("{") for line in self.errors.read_text().splitlines())
        return records_in(output)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            process = Process(stack, arguments, tmp_path / "stderr")
            process.says("READY=1")
            return process

        yield start


def append(log, *hits):
    with log.open("ab") as file:
        file.write(log_of(hits))


def much_later(after=NOON):
    """Two lines that move log time past every deadline."""
    return [Hit(after + 100_000, "203.0.113.9")] * 2


def written(path, count):
    until(lambda: path.exists() and path.read_bytes().count(b"\n") >= count)
    return records_in(path.read_bytes())


def test_without_state_ctrl_c_writes_the_open_sessions(start, tmp_path):
    append(log := tmp_path / "access.log", Hit(NOON), Hit(NOON + 1))
    process = start(log)
    process.says("WATCHDOG=1", "1 sessions open")
    assert [(r["requests"], r["reason"]) for r in process.stop(signal.SIGINT)] == [(2, "shutdown")]
    assert not os.listdir(os.environ["XDG_STATE_HOME"])


def test_a_session_stays_whole_through_a_restart_and_a_second_daemon_is_refused(start, tmp_path):
    append(log := tmp_path / "access.log", Hit(NOON))
    process = start(log, "-o", output := tmp_path / "sessions.jsonl")
    second = subprocess.run([*TAILSESS, "run", log, "-o", output], capture_output=True, text=True, timeout=30)
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    process.says("1 sessions open")
    process.stop()
    append(log, Hit(NOON + 1), *much_later())
    process = start(log, "-o", tmp_path / "added.jsonl", "-o", output)
    assert [record["requests"] for record in written(output, 1)] == [2]
    process.stop()
    hidden = subprocess.run([*TAILSESS, "run", log, "-o", output, "--anonymize", "mask"], timeout=30)
    assert hidden.returncode == 2


@pytest.mark.parametrize("first_start", ["start", "end"])
def test_a_log_that_could_not_be_read_is_read_again_once_it_is_described(start, tmp_path, first_start):
    odd, usual, output = tmp_path / "odd.csv", tmp_path / "access.log", tmp_path / "sessions.jsonl"
    odd.write_text(f"ip,seen,url\n192.0.2.50,{NOON},/history\n")
    process = start(odd, usual, "-o", output, "--from", first_start)
    until(lambda: "no such log yet" in process.errors.read_text())  # So the first scan is over.
    with odd.open("a") as file:
        file.write(f"192.0.2.50,{NOON + 1},/new\n")
    append(usual, Hit(NOON))
    process.says("1 sessions open", "4 lines read" if first_start == "start" else "2 lines read")
    process.stop()
    append(usual, *much_later())
    with odd.open("a") as file:
        file.write(f"203.0.113.9,{NOON + 100_000},/\n" * 2)
    process = start(odd, usual, "-o", output, "--field", "time=seen")
    found = sorted((record["ip"], record["requests"]) for record in written(output, 2))
    process.stop()
    assert found == [(Hit(NOON).ip, 1), ("192.0.2.50", 2 if first_start == "start" else 1)]


def test_a_reload_keeps_sessions_and_a_bad_one_changes_nothing(start, tmp_path):
    a, b, first, second, config = (tmp_path / name for name in ("a.log", "b.log", "1", "2", "config.toml"))
    append(a, Hit(NOON))
    config.write_text(f"logs = ['{a}']\noutput = ['{first}']")
    process = start("--config", config)
    process.says("1 lines read")
    config.write_text(f"logs = ['{b}']\nrules = '{tmp_path}/missing'\noutput = ['{second}']")
    process.reload()
    assert "the old configuration stays" in process.errors.read_text()
    append(a, Hit(NOON + 1))
    process.says("2 lines read")
    append(b, Hit(NOON + 2))
    config.write_text(f"logs = ['{a}', '{b}']\noutput = ['{first}', '{second}']")
    process.reload()
    process.says("3 lines read")
    append(b, *much_later())
    assert [record["requests"] for record in written(first, 1) + written(second, 1)] == [3, 3]
    process.stop()


def test_a_signal_delivered_twice_loses_nothing(start, tmp_path):
    append(log := tmp_path / "access.log", Hit(NOON))
    process = start(log)
    process.says("1 sessions open")
    process.popen.send_signal(signal.SIGINT)
    process.popen.send_signal(signal.SIGTERM)
    assert len(records_in(process.popen.stdout.read())) == 1


def test_it_stops_when_its_terminal_closes(tmp_path):
    append(log := tmp_path / "access.log", Hit(NOON))
    screen, terminal = os.openpty()
    command, environ = [*TAILSESS, "run", log], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environ) as process:
        try:
            os.close(terminal)
            os.read(screen, 1)
            os.close(screen)
            process.send_signal(signal.SIGHUP)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_the_end_of_standard_input_ends_it():
    hits = [Hit(NOON + n * 700, f"192.0.2.{n % 3}") for n in range(20)]
    done = subprocess.run([*TAILSESS, "run", "-"], input=log_of(hits), capture_output=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, b"")
    assert reference.comparable(records_in(done.stdout)) == reference.sessions(hits)


def test_it_needs_something_to_read():
    done = subprocess.run([*TAILSESS, "run"], capture_output=True, text=True, timeout=30)
    assert (done.returncode, "Name a log" in done.stderr) == (2, True)


def test_the_demo_writes_sessions_and_ends_quietly_when_its_reader_leaves(tmp_path):
    environ = os.environ | {"TMPDIR": str(tmp_path), "TAILSESS_OUTPUT": str(tmp_path / "real.jsonl")}
    command = [*TAILSESS, "demo", "--timeout", "0.5s", "--seconds", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environ) as demo:
        assert records_in(demo.stdout.readline())[0]["reason"] == "timeout"
        demo.stdout.close()
        assert b"Traceback" not in demo.stderr.read()
    assert (demo.returncode, os.listdir(tmp_path)) == (0, [])


def has_grown(path, size):
    return path.exists() and path.stat().st_size > size


class Traffic(threading.Thread):
    """Its stamps run far faster than the clock, so that no stall of this thread can make a line late."""

    def __init__(self, log):
        super().__init__(daemon=True)
        self.writer = LogWriter(log, "rename", "delayed", False, time.time)
        self.hits, self.over = [], threading.Event()

    def run(self):
        rng, stamp = random.Random(1), NOON
        while not self.over.wait(0.02):
            stamp += 1
            hits = [self._hit(rng, stamp - rng.randrange(3)) for _ in range(25)]
            data, cut = log_of(hits), rng.randrange(2000)
            self.hits += hits
            self.writer.write(data[:cut])
            time.sleep(0.002)
            self.writer.write(data[cut:])
            if stamp % 80 == 0:
                self.writer.rotate()
            elif stamp % 80 == 3:
                self.writer.finish_rotation()
        # A log that could still grow would be taken for a server whose clock is behind, and waited for.
        self.writer.finish_rotation()
        self.writer.rotate()
        self.writer.compress = "at once"
        self.writer.finish_rotation()
        self.writer.write(log_of(much_later(stamp)))
        self.writer.close()

    def _hit(self, rng, stamp):
        return Hit(stamp, f"10.0.{rng.randrange(4)}.{rng.randrange(250)}", size=rng.getrandbits(40))


@pytest.mark.slow
def test_killed_200_times_under_load_and_rotation(start, tmp_path):
    traffic, rng = Traffic(log := tmp_path / "access.log"), random.Random(2)
    arguments = [log, "-o", output := tmp_path / "sessions.jsonl", "--timeout", "60", "--lateness", "30"]
    start(*arguments).stop()
    traffic.start()
    published = b""
    for _ in range(200):
        with ExitStack() as stack:
            process = Process(stack, arguments, tmp_path / "stderr")
            if (stage := rng.random()) > 0.1:
                process.says("READY=1")
            if stage > 0.5:  # However slow the machine is, these get as far as committing and writing.
                until(partial(has_grown, output, len(published)))
            time.sleep(rng.uniform(0, 0.1))
            assert process.popen.poll() is None, process.errors.read_text()
        now = output.read_bytes() if output.exists() else b""
        assert now.startswith(published)
        published = now[: now.rfind(b"\n") + 1]
    traffic.over.set()
    traffic.join()
    expected = reference.sessions(traffic.hits, timeout=60)
    assert published.count(b"\n") > len(expected) / 2  # The killed processes did most of the work.
    process = start(*arguments)
    written(output, len(expected))
    process.stop()
    records = records_in(output.read_bytes())
    assert reference.comparable(records) == expected
    assert len({record["id"] for record in records}) == len(records)
    print(f"{len(traffic.hits):,} lines, {traffic.writer.rotations} rotations, {len(records):,} sessions")
