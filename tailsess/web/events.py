"""Closed sessions as server-sent events. A client that falls behind misses some, and is told how many."""

import asyncio
from contextlib import suppress

from aiohttp import web

from tailsess.analytics.recent import SESSION_LINE
from tailsess.web.replies import HEADERS, Refusal

MOST_CLIENTS = 100
MOST_WAITING = 4 << 20
HEARTBEAT_SECONDS = 15


class _Client:
    def __init__(self) -> None:
        self.waiting: list[bytes] = []
        self.size = 0
        self.dropped = 0
        self.woken = asyncio.Event()

    def offer(self, events: bytes, count: int, limit: int) -> None:
        # Once it has missed some it misses all until it is told, so the notice stands where the gap is.
        if self.dropped or (self.waiting and self.size + len(events) > limit):
            self.dropped += count
        else:
            self.waiting.append(events)
            self.size += len(events)
        self.woken.set()

    def take(self) -> tuple[list[bytes], int]:
        taken = self.waiting, self.dropped
        self.waiting, self.size, self.dropped = [], 0, 0
        self.woken.clear()
        return taken


class Broadcast:
    def __init__(self, most_waiting: int = MOST_WAITING) -> None:
        self._clients: set[_Client] = set()
        self._most_waiting = most_waiting

    def publish(self, records: bytes) -> None:
        if self._clients and (lines := SESSION_LINE.findall(records)):
            events = b"data: " + b"\n\ndata: ".join(lines) + b"\n\n"
            for client in self._clients:
                client.offer(events, len(lines), self._most_waiting)

    async def stream(self, request: web.BaseRequest) -> web.StreamResponse:
        if len(self._clients) >= MOST_CLIENTS:
            raise Refusal(503, f"There are already {MOST_CLIENTS} event streams.", {"Retry-After": "5"})
        response = web.StreamResponse(headers={**HEADERS, "X-Accel-Buffering": "no"})
        response.content_type = "text/event-stream"
        self._clients.add(client := _Client())
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await _send(client, response)
        finally:
            self._clients.remove(client)
        return response


async def _send(client: _Client, response: web.StreamResponse) -> None:
    while True:
        blocks, dropped = client.take()
        if not blocks:
            await response.write(b":\n\n")
        for events in blocks:
            await response.write(events)
        if dropped:
            await response.write(b'event: dropped\ndata: {"sessions":%d}\n\n' % dropped)
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                await client.woken.wait()
