"""Decide whether a request may go on: by its key or, where there is none, by its Host."""

import re
from collections.abc import Mapping

from starlette.requests import cookie_parser

from cartserve.server.http.keys import TICKET_COOKIE, Keys, Right
from cartserve.server.settings import Settings

Headers = Mapping[bytes, bytes]

_LOOPBACK = re.compile(rb"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_PORT = re.compile(rb":[0-9]*$")
_PROBES = frozenset(
    ["/health", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"]
)
_OPEN = re.compile(r"/docs|/openapi\.json|/ui/sign-in|/(static|static-offline-docs)/.*")
_POSTS_THAT_ONLY_READ = re.compile(
    r"/models/[^/]+/(predict|score|counterfactuals|compare/[^/]+)|/v2/models/.+/infer"
)


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._keys = Keys(settings) if settings.has_key else None
        self._hosts = set(settings.allowed_hosts.lower().replace(",", " ").encode().split())

    def refusal(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        """The status and the reason, if the request must not go on."""
        if self._keys is None:
            return self._foreign_host(headers) or _foreign_origin(headers)
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            right = self._keys.right_of_key(key.strip())
        else:
            # A browser sends its cookie unasked, so the request must come from our own pages.
            if refused := _foreign_origin(headers):
                return refused if b"cookie" in headers or _OPEN.fullmatch(path) else _NO_KEY
            ticket = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(TICKET_COOKIE)
            right = self._keys.right_of_ticket(ticket.encode()) if ticket else Right.NONE
        if right == Right.WRITE:
            return None
        if right and (method in ("GET", "HEAD") or _POSTS_THAT_ONLY_READ.fullmatch(path)):
            return None
        if path in _PROBES or _OPEN.fullmatch(path):
            return None
        return (403, "This key can only predict and read.") if right else _NO_KEY

    def _foreign_host(self, headers: Headers) -> tuple[int, str] | None:
        """Without this, a web page could reach the service by pointing its own name here."""
        host = _PORT.sub(b"", headers.get(b"host", b"localhost").lower())
        if _LOOPBACK.fullmatch(host) or not self._hosts.isdisjoint((host, b"*")):
            return None
        return 403, "This Host is foreign. Set a key, or list it in CARTSERVE_ALLOWED_HOSTS."


_NO_KEY = (401, "Send a valid key as `Authorization: Bearer KEY`.")


def _foreign_origin(headers: Headers) -> tuple[int, str] | None:
    origin = headers.get(b"origin")
    if origin is None or origin.lower().partition(b"://")[2] == headers.get(b"host", b"?").lower():
        return None
    return 403, "This Origin is foreign: only the service's own pages may call it from a browser."
