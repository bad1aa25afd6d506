import asyncio
import json

import aiohttp
from aiohttp.test_utils import RawTestServer

from tailsess.web.events import Broadcast


def block(number):
    return b'{"type":"begin"}\n{"type":"session","id":%d,"entry":"%s"}\n' % (number, b"x" * 20_000)


async def test_a_client_that_stalls_is_told_what_it_missed_and_goes_on():
    broadcast, sent = Broadcast(most_waiting=100_000), 1500
    async with (
        RawTestServer(broadcast.stream) as server,
        aiohttp.ClientSession() as client,
        client.get(server.make_url("/")) as stream,
    ):
        for number in range(sent):
            broadcast.publish(block(number))
            await asyncio.sleep(0)
        expected = missed = 0
        async for line in stream.content:
            if line.startswith(b"data: "):
                event = json.loads(line[6:])
                assert event.get("id", expected) == expected
                expected += event.get("sessions", 1)
                missed += event.get("sessions", 0)
                if expected == sent:
                    broadcast.publish(block(sent))
                if expected > sent:
                    break
        assert (expected, missed > 0) == (sent + 1, True)
