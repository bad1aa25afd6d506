import bz2
import gzip
import json
import lzma
import os
import pty
import re
import subprocess
import sys
from datetime import datetime

import pytest

from tests import reference
from tests.reference import Hit, comparable, log_of, records_in
from tests.sessions.driver import hit

HITS = [
    hit(second, second % 11, path=f"/{second}") for second in range(0, 20_000, 50) if second % 7000 < 4000
]


def tailsess(*arguments, **options):
    command = [sys.executable, "-m", "tailsess", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, **options)


def summary(done):
    return json.loads(done.stderr.splitlines()[-1])


@pytest.fixture
def log(tmp_path):
    (tmp_path / "access.log").write_bytes(log_of(HITS))
    return tmp_path / "access.log"


def test_rotated_and_compressed_logs_in_any_order_equal_the_whole(tmp_path, log):
    from tailsess.sources.compressed import zstd

    paths = [tmp_path / name for name in "edcba"]
    for number, pack in enumerate([gzip.compress, bz2.compress, lzma.compress, zstd.compress, bytes]):
        paths[number].write_bytes(pack(log_of(HITS[number * 50 : number * 50 + 50])))
    whole = tailsess("replay", "-", input=log.read_bytes().rstrip())
    assert comparable(records_in(whole.stdout)) == reference.sessions(HITS)
    assert tailsess("replay", paths[2], paths[4], tmp_path / "[a-e]").stdout == whole.stdout


def test_several_processes_write_the_same_bytes_even_when_the_header_changes(tmp_path):
    lines = []
    for number in range(24_000):
        swapped = number // 9000 % 2
        if number % 9000 == 0:
            lines.append("#Fields: date time " + ("cs-uri-stem c-ip" if swapped else "c-ip cs-uri-stem"))
        cells = [f"192.0.2.{number % 200}", "/" + "x" * 80][:: -1 if swapped else 1]
        lines.append(
            f"2025-03-12 {number // 3600:02}:{number // 60 % 60:02}:{number % 60:02} {' '.join(cells)}"
        )
    (tmp_path / "log").write_text("\n".join(lines))
    one, three = (tailsess("replay", tmp_path / "log", "--max-duration=1h", "--jobs", n) for n in (1, 3))
    assert sum(record["requests"] for record in records_in(one.stdout)) == 24_000
    assert three.stdout == one.stdout


def test_bad_and_overlong_lines_are_counted_and_placed(tmp_path):
    lines = [HITS[0].line(), b"\x1b[31mnonsense\n", b"\n", b"x" * (3 << 20) + b"\n", HITS[1].line()]
    (tmp_path / "log").write_bytes(b"".join(lines))
    done = tailsess("replay", tmp_path / "log")
    *warnings, total = map(json.loads, done.stderr.splitlines())
    assert [warning["line"] for warning in warnings] == [2, 4]
    assert (total["lines"], total["requests"], total["skipped"], done.returncode) == (5, 2, 2, 0)


def test_an_unreadable_or_damaged_file_fails_but_costs_no_other_session(tmp_path, log):
    (tmp_path / "notes").write_text("dear diary\n")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(log_of(HITS))[:20])
    done = tailsess("replay", log, tmp_path / "notes", tmp_path / "cut.gz")
    assert done.returncode == 1
    assert re.search(r"Cannot read .*cut\.gz.*\n.*No line of .*notes.*dear diary", done.stderr.decode())
    assert comparable(records_in(done.stdout)) == reference.sessions(HITS)


def test_an_empty_file_has_no_sessions(tmp_path):
    (tmp_path / "log").touch()
    done = tailsess("replay", tmp_path / "log")
    assert (done.returncode, done.stdout, summary(done)["lines"]) == (0, b"", 0)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Name at least one log"),
        (["missing.log"], "missing.log: No such file"),
        (["."], "is a folder"),
        (["access.log", "--timeout", "soon"], "--timeout is 'soon': expected a duration"),
        (["access.log", "--timeuot", "5"], "--timeout"),
        (["access.log", "-o", "./access.log"], "access.log"),
    ],
)
def test_bad_usage_gets_one_sentence(log, arguments, complaint):
    done = tailsess("replay", *arguments, cwd=log.parent)
    (sentence,) = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout) == (2, b"")
    assert complaint in sentence
    assert log.read_bytes() == log_of(HITS)


def test_a_closed_pipe_ends_it_quietly(log):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "tailsess", "replay", log], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_terminal_gets_a_progress_bar_and_a_readable_summary(log):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "tailsess", "replay", log]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"NO_COLOR": "1"})
    shown = os.read(screen, 65536).decode()
    assert "100%" in shown
    assert f"{len(HITS)} lines read" in shown


@pytest.mark.parametrize("timeout", [1800, 10])
def test_a_real_log_with_shuffled_seconds_gives_the_reference_sessions(shared, timeout):
    path = shared / "logs" / "elastic-apache_logs.log"
    hits = []
    for line in path.read_text().splitlines():
        ip, stamp, size, agent = re.match(r'(\S+) .*?\[(.*?)\] ".*?" \d+ (\S+) ".*?" "([^"]*)', line).groups()
        time = int(datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z").timestamp())
        hits.append(Hit(time, ip, size=int(size.strip("-") or 0), agent=agent))
    done = tailsess("replay", path, "--timeout", timeout, "--lateness", 60)

    def outline(sessions):
        return sorted((s["ip"], s["start"], s["end"], s["requests"], s["bytes"]) for s in sessions)

    assert outline(records_in(done.stdout)) == outline(reference.sessions(hits, timeout))
    assert summary(done)["late"] == summary(done)["skipped"] == 0


@pytest.mark.parametrize("copied", [2, 100, len(HITS)])
def test_a_log_beside_its_copy_counts_once_but_one_that_only_starts_alike_is_read(tmp_path, log, copied):
    (tmp_path / "access.log.gz").write_bytes(gzip.compress(log_of(HITS[:copied])))
    assert summary(tailsess("replay", tmp_path / "*"))["requests"] == len(HITS)
    (tmp_path / "access.log.gz").write_bytes(gzip.compress(log_of([*HITS[: copied - 1], hit(30_000)])))
    assert summary(tailsess("replay", tmp_path / "*"))["requests"] == len(HITS) + copied


def test_a_compact_date_is_not_taken_for_seconds():
    done = tailsess("replay", "-", input=b"ip,date\n192.0.2.1,20250312\n")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"no time of day" in done.stderr


def test_a_request_record_keeps_a_field_that_is_named_like_its_own():
    event = b'{"ip":"192.0.2.1","time":1741773600,"id":"a","log_id":"b"}'
    (record,) = records_in(tailsess("replay", "-", "--emit", "requests", input=event).stdout)
    assert (record["log_log_id"], record["log_id"]) == ("a", "b")


def test_sigterm_ends_it_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "tailsess", "replay", "-"], **pipes) as process:
        process.stdin.write(log_of(HITS))
        process.stdin.flush()
        assert process.stdout.readline()
        process.terminate()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("output", ["a/b/access.log", "a/b/new.log", "new.log"])
def test_an_output_that_a_recursive_glob_reads_is_refused(tmp_path, output):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a/b/access.log").write_bytes(log_of(HITS))
    assert tailsess("replay", "**/*.log", "-o", output, cwd=tmp_path).returncode == 2
    assert [path.read_bytes() for path in tmp_path.rglob("*.log")] == [log_of(HITS)]
    assert tailsess("replay", "**/*.log", "-o", "a/b/sessions.jsonl", cwd=tmp_path).returncode == 0
