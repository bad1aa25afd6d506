"""Asking a daemon's API."""

from collections.abc import Mapping

import aiohttp
import msgspec
from yarl import URL

from tailsess.errors import TailsessError, UsageError

LARGEST_ANSWER = 256 << 20
_PATIENCE = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)


class _Complaint(msgspec.Struct):
    error: str


def daemon_url(address: str) -> URL:
    """From `HOST:PORT`, as given to --listen, or a whole URL."""
    try:
        url = URL(address if "://" in address else f"http://{address}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("Expected a daemon's address, such as http://127.0.0.1:9001.")
    if url.user or url.password or url.query_string:
        raise UsageError("A daemon's address takes no password or query: put its token in TAILSESS_TOKEN.")
    return url


async def fetch(
    session: aiohttp.ClientSession,
    base_url: str,
    path: str,
    params: Mapping[str, str | int],
    token: str | None,
) -> bytes:
    base = daemon_url(base_url)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    body = bytearray()
    try:
        async with session.get(
            base / path.lstrip("/"), params=params, headers=headers, allow_redirects=False, timeout=_PATIENCE
        ) as response:
            async for block in response.content.iter_any():
                body += block
                if len(body) > LARGEST_ANSWER:
                    raise TailsessError(f"The answer of {base} is over {LARGEST_ANSWER >> 20} MiB.")
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = str(error) or "it took too long"
        raise TailsessError(f"No answer from {base} ({cause}). Is it running with --listen?") from None
    if response.status == 200:
        return bytes(body)
    if response.status == 401:
        raise TailsessError(f"{base} wants {'another' if token else 'a'} token: put it in TAILSESS_TOKEN.")
    try:
        problem = msgspec.json.decode(body, type=_Complaint).error
    except msgspec.MsgspecError:
        problem = "Is it a tailsess daemon?"
    raise TailsessError(f"{base} answered with status {response.status}. {problem}")
