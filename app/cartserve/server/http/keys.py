"""Which right a key, or a browser's ticket for one, gives."""

import hashlib
import hmac
import re
import secrets
import time
from math import ceil
from typing import NamedTuple, Self

from cartserve.server.http.rights import Right
from cartserve.server.settings import Settings

TICKET_COOKIE = "cartserve_ticket"
_TICKET = re.compile(r"([0-9]{1,18})\.([0-9a-f]{32})\.([0-9a-f]{64})")


class Ticket(NamedTuple):
    """What a browser keeps in place of the key."""

    expires_at: int
    id: str
    signature: str

    @classmethod
    def new(cls, key: bytes, seconds: int) -> Self:
        return cls(ceil(time.time()) + seconds, secrets.token_hex(16), "").signed(key)

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        found = _TICKET.fullmatch(text)
        return cls(int(found[1]), found[2], found[3]) if found else None

    def as_text(self) -> str:
        return f"{self.expires_at}.{self.id}.{self.signature}"

    def signed(self, key: bytes) -> Self:
        content = f"cartserve pages {self.expires_at} {self.id}".encode()
        return self._replace(signature=hmac.new(key, content, "sha256").hexdigest())


class Keys:
    def __init__(self, settings: Settings) -> None:
        given = ((settings.predict_key, Right.READ), (settings.api_key, Right.WRITE))
        self._keys = [
            (key.get_secret_value().strip().encode(), right) for key, right in given if key
        ]
        self._by_key = [(_digest(key), right) for key, right in self._keys]

    def right_of_key(self, key: bytes) -> Right:
        return _match(key, self._by_key)

    def right_of_ticket(self, ticket: Ticket) -> Right:
        if time.time() > ticket.expires_at:
            return Right.NONE
        known = [
            (_digest(ticket.signed(key).signature.encode()), right) for key, right in self._keys
        ]
        return _match(ticket.signature.encode(), known)


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _match(secret: bytes, known: list[tuple[bytes, Right]]) -> Right:
    # Digests have one length, so the time taken tells nothing of a key, not even its length.
    offered, found = _digest(secret), Right.NONE
    for digest, right in known:
        if hmac.compare_digest(offered, digest):
            found = right
    return found
