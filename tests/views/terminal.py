"""The real program on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

ERASE_LINE = "\r\x1b[K"


def plain(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


class Terminal:
    def __init__(self, *arguments, size=(80, 24), **environ):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, size[::-1])
        inherited = {name: os.environ[name] for name in os.environ.keys() - {"NO_COLOR", "COLUMNS", "LINES"}}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tailsess", *arguments],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=inherited | {"TERM": "xterm-256color", "TZ": "UTC"} | environ,
            start_new_session=True,
        )
        os.close(slave)
        self._received = b""
        self._searched = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    @property
    def output(self):
        return self._received.decode(errors="replace")

    @property
    def lines(self):
        """What is left to see, once erased status lines are gone."""
        return [plain(line.rpartition(ERASE_LINE)[2]) for line in self.output.split("\r\n")]

    def _read(self, deadline):
        assert select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0], self.output[
            -3000:
        ]
        try:
            data = os.read(self.master, 1 << 16)
        except OSError:  # Linux's end of file for a terminal.
            data = b""
        self._received += data
        return bool(data)

    def expect(self, text):
        """Wait until it appears, after whatever was expected before."""
        deadline = time.monotonic() + 90
        while (place := plain(self.output).find(text, self._searched)) < 0:
            assert time.monotonic() < deadline, self.output[-3000:]
            assert self._read(deadline), self.output[-3000:]
        self._searched = place + len(text)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def finish(self):
        deadline = time.monotonic() + 90
        while self._read(deadline):
            assert time.monotonic() < deadline
        return self.process.wait(30)
