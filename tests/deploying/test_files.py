"""The unit, the image and the examples agree with the program and with each other."""

import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tailsess.config.load import load_settings

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/tailsess.service"
DOCKERFILE = (ROOT / "Dockerfile").read_text()

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def succeeds(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@needs_systemd
def test_systemd_understands_every_line_of_the_unit(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(
        UNIT.read_text().replace("/opt/tailsess/bin/tailsess", "/bin/sh")
    )
    succeeds("systemd-analyze", "verify", "--recursive-errors=no", unit)


@needs_systemd
def test_the_units_exposure_is_at_most_one_and_a_half():
    succeeds("systemd-analyze", "security", "--offline=true", "--threshold=15", UNIT)


def test_the_units_config_writes_where_the_sandbox_allows_and_logrotate_looks():
    [output] = map(Path, load_settings({"config": ROOT / "systemd/tailsess.toml"}).output)
    assert f"LogsDirectory={output.parent.relative_to('/var/log')}\n" in UNIT.read_text()
    assert f"{output.parent}/*{output.suffix} " in (ROOT / "systemd/tailsess.logrotate").read_text()


def test_the_image_is_built_from_files_that_exist_and_are_let_in():
    sources = {
        name for line in re.findall(r"(?m)^COPY (?!--from)(.*)", DOCKERFILE) for name in line.split()[:-1]
    }
    assert sources == set(re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()))
    assert all((ROOT / name).exists() for name in sources)


def test_the_image_runs_as_a_numbered_user_with_known_variables():
    assert int(re.findall(r"(?m)^USER (\d+)", DOCKERFILE)[-1]) > 0
    assert load_settings({}, dict(re.findall(r"(TAILSESS_\w+)=(\S+)", DOCKERFILE))).listen


def compose_sidecar():
    nginx, sidecar = yaml.safe_load((ROOT / "config/compose.yaml").read_text())["services"].values()
    mounts = [{m.split(":")[1]: m.split(":")[0] for m in one["volumes"]} for one in (nginx, sidecar)]
    return nginx["command"][-1], sidecar["environment"], *mounts


def kubernetes_sidecar():
    pod = next(yaml.safe_load_all((ROOT / "config/kubernetes.yaml").read_text()))["spec"]["template"]["spec"]
    [nginx], [sidecar] = pod["containers"], pod["initContainers"]
    mounts = [{m["mountPath"]: m["name"] for m in one["volumeMounts"]} for one in (nginx, sidecar)]
    return nginx["args"][-1], {variable["name"]: variable["value"] for variable in sidecar["env"]}, *mounts


@pytest.mark.parametrize("example", [compose_sidecar, kubernetes_sidecar])
def test_the_sidecar_reads_what_nginx_writes_and_keeps_its_state_on_a_volume(example):
    script, environment, nginx_mounts, sidecar_mounts = example()
    settings = load_settings({}, environment)
    [log], [output] = settings.logs, settings.output
    succeeds("sh", "-n", "-c", script)
    assert f"access_log {log} " in script
    assert nginx_mounts[os.path.dirname(log)] == sidecar_mounts[os.path.dirname(log)]
    assert {os.path.dirname(output), re.findall(r"STATE_DIRECTORY=(\S+)", DOCKERFILE)[0]} <= set(
        sidecar_mounts
    )


@pytest.mark.parametrize(("status", "arguments", "code"), [(200, [], 0), (503, [], 1), (503, ["--alive"], 0)])
def test_the_health_check(status, arguments, code):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/healthz" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        environment = {**os.environ, "TAILSESS_LISTEN": f":{server.server_port}"}
        command = [sys.executable, ROOT / "config/healthcheck.py", *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (code, b"")
