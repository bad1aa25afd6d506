from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from tailsess.sinks import http
from tests.sinks.support import Feed, lines_of, run_to_end, running, session, sessions, sink_for, until


@asynccontextmanager
async def server(answer=lambda body: 200, tls=None):
    """Yields the address, and a list of each request with its body and the status that it got."""
    seen = []

    async def handle(request):
        body = await request.read()
        seen.append((request, body, status := answer(body)))
        return web.Response(status=status, headers={"Location": "/elsewhere", "Retry-After": "0"})

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"127.0.0.1:{runner.addresses[0][1]}", seen
    finally:
        await runner.cleanup()


def accepted(seen):
    return b"".join(body for _, body, status in seen if status == 200)


async def test_a_batch_is_retried_until_it_is_taken_and_no_secret_is_logged(capsys):
    statuses = iter([503, 429, 401, 404, 307, 200])
    async with server(lambda _: next(statuses)) as (address, seen):
        sink = sink_for(f"http://me:s3%2Fcret@{address}/in?token=s3cret#header=X-Key:s3cret+")
        feed = await run_to_end(sink, sessions(0, 3))
    assert [(request.path_qs, body) for request, body, _ in seen] == [
        ("/in?token=s3cret", sessions(0, 3))
    ] * 6
    headers = seen[0][0].headers
    assert (headers["Authorization"], headers["X-Key"]) == ("Basic bWU6czMvY3JldA==", "s3cret+")
    assert headers["Content-Type"] == "application/x-ndjson"
    assert (feed.backlog, feed.refused, sink.problem) == (0, b"", None)
    assert "cret" not in capsys.readouterr().err


async def test_a_batch_refused_for_good_is_set_aside_and_the_rest_goes_on(monkeypatch):
    monkeypatch.setattr(http, "BATCH_BYTES", 1)
    async with server(lambda body: 400 if body == sessions(1, 2) else 200) as (address, seen):
        feed = await run_to_end(sink_for(f"http://{address}/"), sessions(0, 4))
    assert (feed.refused, accepted(seen)) == (sessions(1, 2), sessions(0, 1) + sessions(2, 4))


async def test_batches_shrink_to_what_the_server_takes():
    huge = lines_of(session(99, agent="a" * 2000))
    async with server(lambda body: 413 if len(body) > 1000 else 200) as (address, seen):
        feed = await run_to_end(sink_for(f"http://{address}/"), sessions(0, 20) + huge + sessions(20, 40))
    assert (feed.refused, accepted(seen)) == (huge, sessions(0, 40))


async def test_https_verifies_the_server(tmp_path, server_tls):
    async with server(tls=server_tls) as (address, seen):
        sink = sink_for(f"https://{address}/")
        async with running(sink, Feed(sessions(0, 1))):
            await until(lambda: sink.problem)
        assert "not trusted" in sink.problem
        await run_to_end(sink_for(f"https://{address}/#ca={tmp_path}/ca.pem"), sessions(1, 2))
    assert accepted(seen) == sessions(1, 2)


async def test_the_sink_waits_as_retry_after_says(monkeypatch):
    waits, statuses = [], iter([429, 200])

    async def sleep(seconds, real=http.asyncio.sleep):
        waits.append(seconds)
        await real(0)

    monkeypatch.setattr(http, "retry_after", lambda header, _: 77 + int(header))
    monkeypatch.setattr(http.asyncio, "sleep", sleep)
    async with server(lambda _: next(statuses)) as (address, _):
        await run_to_end(sink_for(f"http://{address}/"), sessions(0, 1))
    assert 77 in waits


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Thu, 01 Jan 1970 00:02:00 GMT", 20), ("", 0), ("soon", 0), ("-1", 0), ("9" * 400, 3600)],
)
def test_retry_after(header, seconds):
    assert http.retry_after(header, 100) == seconds
