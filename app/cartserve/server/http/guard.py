"""Decide whether a request may go on: by its key or, where there is none, by its Host."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple

from starlette.requests import cookie_parser

from cartserve.server.http.keys import TICKET_COOKIE, Keys, Ticket
from cartserve.server.http.rights import Right
from cartserve.server.settings import Settings

Headers = Mapping[bytes, bytes]

_LOOPBACK = re.compile(rb"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_PORT = re.compile(rb":[0-9]*$")


class Refusal(NamedTuple):
    status: int
    detail: str


_NO_KEY = Refusal(401, "Send a valid key as `Authorization: Bearer KEY`.")
_READS_ONLY = Refusal(403, "This key can only predict and read.")
_UNDECLARED = Refusal(403, "This route declares no right, so nobody may use it.")
_FOREIGN_HOST = Refusal(
    403, "This Host is foreign. Set a key, or list it in CARTSERVE_ALLOWED_HOSTS."
)
_FOREIGN_ORIGIN = Refusal(
    403, "This Origin is foreign: only the service's own pages may call it from a browser."
)


class Guard:
    def __init__(self, settings: Settings, ended_tickets: Container[str]) -> None:
        self.has_key, self._ended_tickets = settings.has_key, ended_tickets
        self._keys = Keys(settings) if settings.has_key else None
        self._hosts = set(settings.allowed_hosts.lower().replace(",", " ").encode().split())

    def refusal(self, needed: Right | None, headers: Headers) -> Refusal | None:
        """None if the request may go on."""
        if needed is None:
            return _UNDECLARED
        if needed == Right.ANY_HOST:
            return None
        if self._keys is None:
            if self._is_foreign_host(headers.get(b"host", b"localhost")):
                return _FOREIGN_HOST
            if _is_foreign_origin(headers):
                return _FOREIGN_ORIGIN
            origin = headers.get(b"origin")
            return _FOREIGN_HOST if origin and self._is_foreign_host(_host_of(origin)) else None
        if _is_foreign_origin(headers) and not _bearer_key(headers):
            # A browser sends its cookie unasked, so the request must come from our own pages.
            return _FOREIGN_ORIGIN if b"cookie" in headers or needed == Right.NONE else _NO_KEY
        held = self.right_held(headers)
        if held >= needed:
            return None
        return _NO_KEY if held == Right.NONE else _READS_ONLY

    def right_held(self, headers: Headers) -> Right:
        """By a key, or by a browser's ticket for one."""
        if self._keys is None:
            return Right.WRITE
        if key := _bearer_key(headers):
            return self._keys.right_of_key(key)
        ticket = ticket_in(headers)
        if ticket is None or ticket.id in self._ended_tickets:
            return Right.NONE
        return self._keys.right_of_ticket(ticket)

    def _is_foreign_host(self, host: bytes) -> bool:
        """Without this, a web page could reach the service by pointing its own name here."""
        name = _PORT.sub(b"", host.lower())
        return not _LOOPBACK.fullmatch(name) and self._hosts.isdisjoint((name, b"*"))


def ticket_in(headers: Headers) -> Ticket | None:
    cookies = cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
    return Ticket.from_text(cookies.get(TICKET_COOKIE, ""))


def _bearer_key(headers: Headers) -> bytes:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""


def _host_of(origin: bytes) -> bytes:
    return origin.lower().partition(b"://")[2]


def _is_foreign_origin(headers: Headers) -> bool:
    """A proxy may change `Host`. No foreign page can set the other two headers."""
    origin = headers.get(b"origin")
    if origin is None or headers.get(b"sec-fetch-site") == b"same-origin":
        return False
    hosts = (headers.get(name, b"?").lower() for name in (b"host", b"x-forwarded-host"))
    return _host_of(origin) not in hosts
