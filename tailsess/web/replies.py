"""Responses, with the headers that keep a browser from doing anything else with them."""

import msgspec
from aiohttp import web

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Server": "tailsess"}


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


def reply(body: bytes, content_type: str, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, headers={**HEADERS, "Content-Type": content_type})


def json_reply(value: object, status: int = 200) -> web.Response:
    return reply(msgspec.json.encode(value) + b"\n", "application/json", status)
