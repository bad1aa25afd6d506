"""HTTP and HTTPS: batches by POST, at least once."""

import asyncio
import re
import time
from base64 import b64encode
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import unquote_to_bytes, urlsplit

import aiohttp
from yarl import URL

from tailsess import log
from tailsess.errors import UsageError
from tailsess.sinks.base import BaseSink, describe
from tailsess.sinks.destination import Destination
from tailsess.sinks.encodings import Encoder
from tailsess.sinks.sink import Feed
from tailsess.sinks.tls import client_context

BATCH_BYTES = 512 << 10
REQUEST_SECONDS = 30
LONGEST_RETRY_AFTER = 3600.0
TOO_LARGE = 413
REFUSED_FOR_GOOD = (400, 409, TOO_LARGE, 415, 422)
"""These blame the batch. Any other failure, such as 401 or 404, is one that an operator can mend."""


class HttpSink(BaseSink):
    def __init__(self, destination: Destination, encoder: Encoder) -> None:
        super().__init__(destination.name)
        self._destination = destination
        self._encoder = encoder
        self._url = URL(destination.address).with_user(None)
        self._headers = {
            "content-type": encoder.media_type,
            "user-agent": "tailsess",
            **_headers(destination),
        }

    async def run(self, feed: Feed) -> None:
        timeout = aiohttp.ClientTimeout(total=REQUEST_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()) as session:
            self._tls = client_context(self._destination) if self._url.scheme == "https" else None
            offset, limit = feed.cursor, BATCH_BYTES
            while lines := await feed.read(offset, limit):
                status = await self._post_until_settled(session, lines)
                if status == TOO_LARGE and lines.count(b"\n") > 1:
                    limit = len(lines) // 2
                    continue
                if status in REFUSED_FOR_GOOD:
                    self.problem = f"the server refused a batch with status {status}"
                    kept = await feed.set_aside(lines)
                    log.error("A batch was refused for good", sink=self.name, status=status, kept_in=kept)
                    if status == TOO_LARGE:  # One huge record was to blame, not the size of batches.
                        limit = BATCH_BYTES
                else:
                    self.recovered()
                offset += len(lines)
                feed.advance(offset)

    async def _post_until_settled(self, session: aiohttp.ClientSession, lines: bytes) -> int:
        self._encoder.begin()
        body = self._encoder.encode(lines)
        while body:
            try:
                async with session.post(
                    self._url, data=body, headers=self._headers, ssl=self._tls or True, allow_redirects=False
                ) as response:
                    if 200 <= response.status < 300 or response.status in REFUSED_FOR_GOOD:
                        return response.status
                    self.failed(f"the server answered with status {response.status}")
                await asyncio.sleep(retry_after(response.headers.get("Retry-After", ""), time.time()))
            except aiohttp.ClientConnectorError as error:
                self.failed(describe(error.__cause__ if isinstance(error.__cause__, OSError) else error))
            except (aiohttp.ClientError, OSError) as error:
                # The library's own messages can quote the URL, and with it a token.
                plain = isinstance(error, TimeoutError) or getattr(error, "errno", None)
                self.failed(describe(error) if plain else f"no valid answer ({type(error).__name__})")
            await self.back_off()
        return 204


def retry_after(header: str, now: float) -> float:
    """Seconds to wait. The header holds either those or a date."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        seconds = float(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - now
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)


def _headers(destination: Destination) -> dict[str, str]:
    headers = {}
    url = urlsplit(destination.address)
    if url.username:
        pair = unquote_to_bytes(f"{url.username}:{url.password or ''}")
        headers["authorization"] = f"Basic {b64encode(pair).decode()}"
    for setting, header in destination.settings:
        if setting == "header":
            if not (match := re.fullmatch(r"([\w-]+): *([ -~]*)", header, re.ASCII)):
                raise UsageError(f"The output {destination.name} has a bad header: write header=NAME:VALUE.")
            headers[match[1].lower()] = match[2]
    return headers
