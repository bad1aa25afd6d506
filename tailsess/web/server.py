"""The HTTP server: connections, routing and the page's files. Its sockets are bound by `setup`."""

import asyncio
import logging
import resource
import socket
from functools import partial
from importlib.resources import files

from aiohttp import web

from tailsess import log
from tailsess.analytics.figures import Figures
from tailsess.config.serving import split_address
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError
from tailsess.service import Handle
from tailsess.web.api import Api, Handler, Routes
from tailsess.web.events import Broadcast
from tailsess.web.guard import Guard
from tailsess.web.replies import Refusal, json_reply, reply

MOST_CONNECTIONS = 4096
IDLE_SECONDS = 75

_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}


async def serve(settings: Settings, figures: Figures, listener: socket.socket, handle: Handle) -> None:
    assert settings.listen
    host, port = listener.getsockname()[:2]
    guard = Guard(settings.token, host, split_address(settings.listen)[0])
    broadcast = Broadcast()
    guarded: Routes = {**Api(settings, figures, handle).routes(), "/events": {"GET": broadcast.stream}}
    public: Routes = {**_page_routes(), "/healthz": {"GET": partial(_health, handle)}}
    server = _Server(partial(_answer, guard, guarded, public))

    log.info("Listening.", url=f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    if not (guard.on_loopback or settings.token):
        log.warning("Off loopback only /healthz answers without a token: set TAILSESS_TOKEN.")
    with handle.subscribe(figures.note_records), handle.subscribe(broadcast.publish):
        accepting = await asyncio.get_running_loop().create_server(server, sock=listener, backlog=1024)
        try:
            await asyncio.Future()
        finally:
            accepting.close()
            server.pre_shutdown()
            await server.shutdown(0.2)


class _Server(web.Server):
    def __init__(self, handler: Handler) -> None:
        # Its own messages are about malformed requests, and name the client's address.
        silent = logging.Logger("http", logging.CRITICAL + 1)
        super().__init__(
            handler,
            handler_cancellation=True,
            logger=silent,
            access_log=None,
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,
        )
        # Clients must not use up the descriptors that logs and sinks need.
        self._most_connections = min(MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        if len(self.connections) > self._most_connections:
            log.warning("Too many HTTP connections: new ones are closed.", limit=self._most_connections)
            transport.abort()


async def _answer(
    guard: Guard, guarded: Routes, public: Routes, request: web.BaseRequest
) -> web.StreamResponse:
    try:
        guard.check_site(request)
        if (methods := public.get(request.path)) is None:
            guard.check_reader(request)
            if (methods := guarded.get(request.path)) is None:
                raise Refusal(404, f"No such path. There are /, /healthz, {', '.join(guarded)}.")
        method = "GET" if request.method == "HEAD" and request.path != "/events" else request.method
        if method not in methods:
            raise Refusal(405, f"Use {' or '.join(methods)}.", {"Allow": ", ".join(methods)})
        return await methods[method](request)
    except Refusal as refusal:
        response = json_reply({"error": str(refusal)}, refusal.status)
        response.headers.update(refusal.headers)
        return response
    except Exception as error:  # A failed answer must not stop the sessions.
        problem = str(error) if isinstance(error, TailsessError) else repr(error)
        log.error("A request could not be answered.", path=request.path, problem=problem)
        return json_reply({"error": "It could not be answered: see the daemon's log."}, 500)


async def _health(handle: Handle, request: web.BaseRequest) -> web.Response:
    return json_reply({"status": "paused"}, 503) if handle.status().paused else json_reply({"status": "ok"})


def _page_routes() -> Routes:
    routes: Routes = {}
    for file in files("tailsess.web").joinpath("page").iterdir():
        if kind := _PAGE_TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/{file.name}"
            routes[path] = {"GET": partial(_page_file, file.read_bytes(), f"{kind}; charset=utf-8")}
    return routes


async def _page_file(body: bytes, content_type: str, request: web.BaseRequest) -> web.Response:
    response = reply(body, content_type)
    response.headers.update(_PAGE_HEADERS)
    return response
