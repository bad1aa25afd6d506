import asyncio
import json
import socket
from contextlib import asynccontextmanager

from tailsess.config.settings import Settings
from tailsess.sinks.memory import MemoryFeed
from tailsess.sinks.setup import make_sinks


def session(number, **fields):
    return {
        "type": "session",
        "id": f"{number:024x}",
        "visitor": f"v{number % 7}",
        "ip": f"10.0.{number // 256}.{number % 256}",
        "start": "2026-05-28T20:26:40Z",
        "end": "2026-05-28T20:31:02Z",
        "duration": 262,
        "requests": 9,
        **fields,
    }


def lines_of(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def sessions(first, stop):
    return lines_of(*map(session, range(first, stop)))


def sink_for(destination, **options):
    [sink] = make_sinks(Settings(output=(str(destination),), **options))
    return sink


class Feed(MemoryFeed):
    def __init__(self, lines=b"", *, closed=False):
        super().__init__()
        self.refused = b""
        self.append(lines)
        if closed:
            self.close()

    async def set_aside(self, lines):
        self.refused += lines
        return "aside"


async def run_to_end(sink, lines):
    feed = Feed(lines, closed=True)
    await asyncio.wait_for(sink.run(feed), 60)
    return feed


@asynccontextmanager
async def running(sink, feed):
    task = asyncio.create_task(sink.run(feed))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
    if not task.cancelled():
        task.result()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def reserved_port():
    """A socket that refuses connections until it listens, on a port that nobody else can take."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder, holder.getsockname()[1]
