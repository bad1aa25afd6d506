import os
import shlex
import subprocess
import sys

from click.testing import CliRunner

from tailsess.cli.main import COMMANDS, tailsess

# The line from --help, then what bash does at each Tab.
SCRIPT = """
eval "$(_TAILSESS_COMPLETE=bash_source tailsess)"
compopt() { COMPREPLY=("(files)"); }
for typed in "re" "top --conn" "report acc"; do
    COMP_WORDS=(tailsess $typed) COMPREPLY=()
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    $(complete -p tailsess | grep -o '_tailsess[a-z_]*') tailsess
    echo "${COMPREPLY[*]}"
done
"""


def test_bash_completes_commands_options_and_files(tmp_path):
    launcher = tmp_path / "tailsess"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m tailsess "$@"\n')
    launcher.chmod(0o755)
    environ = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", SCRIPT], env=environ, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["replay report", "--connect", "(files)"], done.stderr


def test_every_command_has_examples():
    for name in COMMANDS:
        examples = CliRunner().invoke(tailsess, [name, "--help"]).output.partition("Examples:")[2]
        assert f"tailsess {name}" in examples, name
