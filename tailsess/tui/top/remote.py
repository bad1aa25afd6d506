"""`top --connect`: the dashboard as a plain client of a daemon's API."""

import asyncio

import aiohttp
import msgspec

from tailsess.analytics.overview import Overview, Query
from tailsess.errors import TailsessError
from tailsess.tui.top.app import Top
from tailsess.web import client

PATIENCE_SECONDS = 10


async def watch_daemon(address: str, token: str | None) -> None:
    url = client.daemon_url(address)
    async with aiohttp.ClientSession() as session:

        async def fetch(query: Query) -> Overview:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    body = await client.fetch(session, address, "overview", msgspec.to_builtins(query), token)
                return msgspec.json.decode(body, type=Overview)
            except TimeoutError:
                raise TailsessError(f"No answer from {url} in {PATIENCE_SECONDS} s.") from None
            except msgspec.MsgspecError as error:
                raise TailsessError(f"{url} sent no overview ({error}). Is it a tailsess daemon?") from None

        # A wrong address or token is told plainly. Once it has answered, an outage is waited out.
        await fetch(Query())
        await Top(fetch, str(url)).show()
