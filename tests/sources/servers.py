"""Real processes for the tests: tailsess itself and nginx."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import pytest

from tests.reference import comparable, records_in

TAILSESS = [sys.executable, "-m", "tailsess"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or pytest.skip(f"needs {name}")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(20)


@contextmanager
def started(folder, *arguments):
    """A tailsess with state in `folder`, once its sources are open."""
    messages = folder.with_suffix(".err")
    command = [*TAILSESS, *arguments, "--state-dir", folder]
    with messages.open("wb") as errors, running(*command, stderr=errors) as process:
        wait_until(lambda: b'"started"' in messages.read_bytes() or process.poll() is not None)
        assert process.poll() is None, messages.read_text()
        yield process
    assert b"Traceback" not in messages.read_bytes(), messages.read_text()


def written(path):
    text = path.read_bytes() if path.exists() else b""
    return records_in(text[: text.rfind(b"\n") + 1])


def wait_for_requests(path, count):
    wait_until(lambda: sum(session["requests"] for session in written(path)) >= count)
    return comparable(written(path))


def replayed(*arguments):
    return comparable(records_in(subprocess.check_output([*TAILSESS, "replay", *map(str, arguments)])))


@contextmanager
def nginx(folder, *access_logs):
    """Yields a function that makes a request as a visitor, and returns once it has been logged."""
    folder.mkdir(exist_ok=True)
    port = free_port()
    temporaries = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{
            {temporaries}
            {"".join(f"access_log {place};" for place in access_logs)}
            server {{ listen 127.0.0.1:{port}; location / {{ return 200 ok; }} }}
        }}""")

    def visit(visitor, path):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.putrequest("GET", path)
            connection.putheader("User-Agent", f"Visitor/{visitor}")
            connection.putheader("Connection", "close")
            connection.endheaders()
            while connection.sock.recv(4096):  # nginx logs before it closes.
                pass

    with running(program("nginx"), "-e", folder / "error.txt", "-p", folder, "-c", folder / "nginx.conf"):
        wait_until(lambda: accepts(port))
        yield visit
