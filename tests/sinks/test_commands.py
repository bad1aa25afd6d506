"""Sinks behind the real commands."""

import gzip
import json
import os
import resource
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.sinks.support import reserved_port

TAILSESS = [sys.executable, "-m", "tailsess"]


def write_log(path, first, stop):
    """One visitor a line, ten a second, so that each closes as the log goes on."""
    with open(path, "a") as log:
        for n in range(first, stop):
            stamp = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(1_780_000_000 + n // 10))
            log.write(
                f'10.0.{n // 256}.{n % 256} - - [{stamp} +0000] "GET / HTTP/1.1" 200 5 "-" "Mozilla/5.0"\n'
            )


def ids(lines):
    return [json.loads(line)["id"] for line in lines if line.endswith(b"\n")]


def replayed(log):
    output = subprocess.run([*TAILSESS, "replay", log, "--timeout", "1"], capture_output=True, check=True)
    return ids(output.stdout.splitlines(keepends=True))


@contextmanager
def daemon(log, *arguments, **options):
    with subprocess.Popen([*TAILSESS, "run", log, "--timeout", "1", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_blocked_stdout_holds_up_neither_a_file_nor_a_stop(tmp_path):
    write_log(log := tmp_path / "log", 0, 2000)
    output = tmp_path / "out.jsonl"
    with daemon(log, "-o", "-", "-o", output, stdout=subprocess.PIPE) as process:
        wait_for(lambda: output.exists() and output.read_bytes().count(b"\n") == 2000)
        process.terminate()
        assert process.wait(60) == 0


@pytest.mark.parametrize("command", ["run", "replay"])
def test_a_closed_pipe_ends_the_command_quietly(tmp_path, command):
    write_log(log := tmp_path / "log", 0, 2000)
    arguments = [*TAILSESS, command, log, "--timeout", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 0
        assert b"pipe" not in process.stderr.read().lower()


def test_replay_leaves_whole_lines_when_the_file_can_grow_no_more(tmp_path):
    write_log(log := tmp_path / "log", 0, 2000)
    result = subprocess.run(
        [*TAILSESS, "replay", log, "-o", output := tmp_path / "out.jsonl"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        check=False,
    )
    assert result.returncode == 1
    assert f"{output}: File too large" in result.stderr.decode()
    assert output.read_bytes().endswith(b"}\n")


@pytest.mark.slow
def test_a_peer_that_is_away_through_a_restart_and_then_hangs_up_gets_every_id(tmp_path):
    log, witness = tmp_path / "log", tmp_path / "witness.jsonl"
    holder, port = reserved_port()
    outputs = ("-o", f"tcp://127.0.0.1:{port}", "-o", witness)

    def closed():
        return witness.read_bytes().count(b"\n") if witness.exists() else 0

    for stop, (first, last) in ((signal.SIGKILL, (0, 5000)), (signal.SIGTERM, (5000, 10_000))):
        write_log(log, first, last)
        with daemon(log, *outputs) as process:
            wait_for(lambda least=last - 100: closed() > least)
            process.send_signal(stop)
            process.wait(60)
    write_log(log, 10_000, 15_000)
    expected, received = set(replayed(log)), set()

    holder.listen()
    holder.settimeout(60)
    with holder, daemon(log, *outputs):
        for size, reset in ((100_001, False), (1_000_001, True)):
            with holder.accept()[0] as connection, connection.makefile("rb") as stream:
                received.update(ids(stream.read(size).splitlines(keepends=True)))
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        assert 0 < len(received) < len(expected)
        with holder.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.settimeout(60)
            while len(received) < len(expected):
                received.add(json.loads(stream.readline())["id"])
    assert received == expected
    assert len(expected) == 15_000


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("logrotate"), reason="needs logrotate")
@pytest.mark.parametrize("method", ["nocreate", "create", "copytruncate"])
def test_real_logrotate_on_the_output_while_up_and_after_kills(tmp_path, method):
    log, output, config = tmp_path / "log", tmp_path / "out.jsonl", tmp_path / "rotate.conf"
    config.write_text(f"{output} {{\n{method}\nrotate 999\ncompress\nmissingok\nnotifempty\n}}\n")
    config.chmod(0o644)

    def rotate():
        subprocess.run(["logrotate", "-f", "-s", tmp_path / "rotate.state", config], check=False)

    def written():
        files = [
            (gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in tmp_path.glob("out*")
        ]
        return [one for file in files for one in ids(file.splitlines(keepends=True))]

    lines = 0
    for last_round in (False, False, True):
        with daemon(log, "-o", output) as process:
            write_log(log, lines, lines := lines + 200)
            wait_for(lambda least=lines - 100: len(written()) >= least)
            for _ in range(20):
                write_log(log, lines, lines := lines + 200)
                rotate()
                time.sleep(0.03)
            write_log(log, lines, lines := lines + 200)
            wait_for(lambda least=lines - (0 if last_round else 100): len(written()) >= least)
            process.send_signal(signal.SIGTERM if last_round else signal.SIGKILL)
            process.wait(60)
        rotate()
    assert sorted(written()) == sorted(replayed(log))
