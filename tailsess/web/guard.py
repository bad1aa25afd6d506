"""Who may ask: not another site's page, and off loopback only those who have the token."""

import hmac
import re
from ipaddress import ip_address

from aiohttp import web

from tailsess.web.replies import Refusal

_LOOPBACK_HOST = re.compile(
    r"(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.IGNORECASE
)


class Guard:
    def __init__(self, token: str | None, bound_to: str, name: str) -> None:
        """`name` is the host as it was given to --listen, and `bound_to` is its address."""
        self._token = token
        self._name = name.lower()
        self.on_loopback = ip_address(bound_to).is_loopback

    def check_site(self, request: web.BaseRequest) -> None:
        host = request.headers.get("Host", "").lower()
        # A site that points its own name at 127.0.0.1 has the same origin as we do, but not the token.
        if self.on_loopback and not self._token and host and not self._is_local(host):
            raise Refusal(403, "The Host header is not a loopback name. Behind a proxy, set TAILSESS_TOKEN.")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "The Origin header names another site.")

    def check_reader(self, request: web.BaseRequest) -> None:
        """For everything that has data. The page's own files and /healthz have none."""
        # An image or a script tag on another site sends no Origin.
        if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise Refusal(403, "The request comes from a page of another origin.")
        challenge = {"WWW-Authenticate": "Bearer"}
        if self._token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            if not (
                scheme.lower() == "bearer"
                and given.isascii()
                and hmac.compare_digest(given.strip(), self._token)
            ):
                raise Refusal(401, "Send the daemon's token as `Authorization: Bearer TOKEN`.", challenge)
        elif not self.on_loopback:
            raise Refusal(401, "Off loopback a token is needed: restart with TAILSESS_TOKEN set.", challenge)

    def _is_local(self, host: str) -> bool:
        return bool(_LOOPBACK_HOST.fullmatch(host)) or host.partition(":")[0] == self._name
