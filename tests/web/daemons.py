"""Real daemons, each on a port that the system picks."""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

TAILSESS = [sys.executable, "-m", "tailsess"]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


class Daemon:
    def __init__(self, folder, *arguments, host="127.0.0.1", **environ):
        folder.mkdir(exist_ok=True)
        self.messages = folder / "stderr"
        command = [*TAILSESS, "run", *arguments, "--listen", f"{host}:0", "--state-dir", folder / "state"]
        with self.messages.open("w") as stderr:
            self.process = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=stderr, env=os.environ | environ
            )

    def __enter__(self):
        try:
            self.port = urlsplit(until(self._announced_url)).port
        except BaseException:
            self.kill()
            raise
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.kill()

    def _announced_url(self):
        text = self.messages.read_text()
        assert self.process.poll() is None, text
        return next((json.loads(line)["url"] for line in text.splitlines() if '"url"' in line), None)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, target, method="GET", headers=None):
        with self.connect() as connection:
            connection.request(method, target, headers=headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, target, headers=None):
        answer = self.ask(target, headers=headers)
        assert answer.status == 200, answer.body
        return answer.json()

    def post(self, timestamp, user, event="click", headers=None):
        return self.ask(
            f"/analytics?timestamp={timestamp}&userId={user}&event={event}", "POST", headers
        ).status
