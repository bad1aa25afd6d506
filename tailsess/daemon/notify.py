"""Telling systemd how the daemon is doing, as sd_notify(3) describes."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress

from tailsess.status import Status
from tailsess.text import printable


class Notifier:
    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self.address = "\0" + address[1:] if address.startswith("@") else address
        for_us = environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        period = environ.get("WATCHDOG_USEC", "")
        self.watchdog = int(period) if for_us and period.isdecimal() else 0
        """In microseconds; 0 when there is none."""

    def send(self, *assignments: str) -> None:
        if self.address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto("\n".join(assignments).encode(), self.address)


def status_line(status: Status) -> str:
    parts = [f"{status.open_sessions:,} sessions open, {sum(status.closed.values()):,} closed"]
    parts.append(f"{status.lines:,} lines read, {sum(status.skipped.values()):,} skipped")
    if status.paused:
        parts.append(f"paused: {status.paused}")
    elif status.catching_up:
        parts.append(f"catching up, {sum(status.bytes_behind.values()):,} bytes behind")
    parts += [f"{sink.name}: {sink.problem}" for sink in status.sinks if sink.problem]
    return "STATUS=" + printable("; ".join(parts))
