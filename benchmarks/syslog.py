"""Lines a second into one daemon with state, by syslog over TCP and from `tailsess ship`."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness import Bench, Row
from benchmarks.live_rig import Running, daemon

GOAL = 300_000
HEADER = b"<190>May 28 20:26:40 web1 nginx: "


def measure(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(3_000_000)
    log = bench.traffic("combined", count)
    for framing, frame in (("newlines", _with_newline), ("octet counts", _with_length)):
        framed = bench.fresh("framed")
        with log.open("rb") as lines, framed.open("wb") as out:
            out.writelines(frame(HEADER + line[:-1]) for line in lines)
        with _receiver(bench) as (running, port), framed.open("rb") as file:
            began, before = time.perf_counter(), running.cpu()
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendfile(file)
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)  # The daemon closes once it has taken in every line.
            rate, cpu = count / (time.perf_counter() - began), running.cpu() - before
        framed.unlink()
        figure = f"{rate:,.0f} lines a second ({count / cpu:,.0f} a CPU second)"
        yield Row(f"Syslog over TCP, with {framing}", figure, f"{GOAL:,}", rate >= GOAL)

    with _receiver(bench) as (_, port):
        ship = ["ship", "-", "-o", f"syslog+tcp://127.0.0.1:{port}", "--state-dir", bench.fresh("shipper")]
        cost = bench.cost(["sh", "-c", 'exec "$@" < "$0"', log, *bench.tailsess, *ship], repeats=1)
    yield Row("`ship` to a daemon on the same machine", f"{count / cost.wall:,.0f} lines a second ({cost})")


def _with_newline(message: bytes) -> bytes:
    return message + b"\n"


def _with_length(message: bytes) -> bytes:
    return b"%d %b" % (len(message), message)


@contextmanager
def _receiver(bench: Bench) -> Iterator[tuple[Running, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    source = f"syslog+tcp://127.0.0.1:{port}"
    with daemon(bench, bench.fresh("state"), source, "-o", bench.fresh("sessions.jsonl")) as running:
        yield running, port
