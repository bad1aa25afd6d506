import subprocess
import sys

from tests.formats.support import combined


def check(*arguments):
    command = [sys.executable, "-m", "tailsess", "check", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_shows_fields_and_explains_lines_in_safe_text(tmp_path):
    log = tmp_path / "access.log"
    log.write_text(combined(rest=r'200 1 "-" "\x1b[2J"') + "\n" + combined(time="32/Mar/2025:12:00:00 +0000"))
    done = check(log, "--anonymize", "mask")
    assert done.returncode == 0, done.stderr
    assert "combined format. Its 2 lines: 1 request, 1 skipped (bad_time)." in done.stdout
    assert "Line 2 is skipped, because the time '32/Mar/2025" in done.stdout
    assert "2025-03-12T12:00:00Z" in done.stdout
    assert "\x1b" not in done.stdout
    assert "192.0.2.1" not in done.stdout


def test_an_unreadable_log_fails_only_when_named_on_the_command_line(tmp_path):
    (tmp_path / "bad.log").write_text("192.0.2.1 nonsense\n")
    config = tmp_path / "tailsess.toml"
    config.write_text(f'logs = ["{tmp_path}/bad.log", "{tmp_path}/later.log"]\noutput = ["{tmp_path}/out"]')
    done = check("--config", config)
    assert done.returncode == 0, done.stderr
    assert "no known format" in done.stdout
    assert "192.0.2.1" not in done.stdout
    assert not (tmp_path / "out").exists()
    assert check(tmp_path / "bad.log").returncode == 1


def test_every_problem_is_listed_at_once(tmp_path):
    done = check("--format", "nope", "-o", "ftp://x", "--rules", tmp_path / "none.rules", "--timeout", "soon")
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("'nope'", "ftp://", "none.rules", "'soon'")), done.stderr
