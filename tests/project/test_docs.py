"""The docs say what the program does."""

import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.option_docs import options_page
from tailsess.cli.main import COMMANDS
from tailsess.config.load import load_settings
from tests.reference import log_of, records_in
from tests.sessions.driver import hit, replayed

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_option_reference_is_current():
    assert (ROOT / "docs" / "options.md").read_text() == options_page(), "run `make docs`"


def test_the_example_config_is_valid_with_every_line_in_force(tmp_path):
    example = (ROOT / "config" / "tailsess.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r"^#(?=\w)", "", example, flags=re.MULTILINE))
    settings, defaults = load_settings({"config": str(tmp_path / "all.toml")}), load_settings({})
    assert settings.anonymize == "mask"
    for name in ("key", "timeout", "max_duration"):
        assert getattr(settings, name) == getattr(defaults, name)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert all(f"docs/{page.name}" in README for page in PAGES[1:])


def test_every_command_in_the_docs_has_its_flags():
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for name, rest in re.findall(rf"^tailsess ({'|'.join(COMMANDS)}) ([^|#\n]*)", text, re.MULTILINE):
            command = __import__(f"tailsess.cli.{name}", fromlist=["command"]).command
            known = {spelling for parameter in command.params for spelling in parameter.opts}
            assert set(re.findall(r"(?<= )--[a-z-]+", " " + rest)) <= known, f"{page.name}: {name} {rest}"


@pytest.mark.parametrize("page", ["README.md", "docs/sessions.md"])
def test_the_example_record_has_a_records_fields(page):
    example = re.search(r"```json\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    assert list(records_in(example.replace("\n", ""))[0]) == list(replayed([hit(0)])[0])


def test_the_readmes_commands_run(tmp_path):
    (tmp_path / "access.log").write_bytes(log_of(hit(hour * 3600 + n) for hour in range(5) for n in range(3)))
    shutil.copytree(ROOT / "config", tmp_path / "config")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    lines = re.findall(
        r"^tailsess (.*)", README.replace(":9001", f":{port}").replace("log*", "log"), re.MULTILINE
    )
    assert len(lines) > 5
    for line in lines:
        command = [sys.executable, "-m", "tailsess", *shlex.split(line, comments=True)]
        if line.startswith("top"):  # It needs a terminal; tests/views gives it one.
            continue
        with subprocess.Popen(
            [*command, *["-o", "-"] * line.startswith("run")], cwd=tmp_path, stdout=-1
        ) as process:
            if line.startswith("run"):
                assert b'"requests":3' in process.stdout.readline(), line
                process.send_signal(signal.SIGINT)
            output = process.stdout.read()
        assert process.returncode == 0, line
        assert output or " -o " in line or line.startswith("run"), line
