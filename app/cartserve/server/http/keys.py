"""Which right a key, or a browser's ticket for one, gives."""

import hashlib
import hmac
import re
import time
from math import ceil

from cartserve.server.http.rights import Right
from cartserve.server.settings import Settings

TICKET_COOKIE = "cartserve_ticket"

_TICKET = re.compile(rb"([0-9]{1,12})\.[0-9a-f]{64}")


class Keys:
    def __init__(self, settings: Settings) -> None:
        given = ((settings.predict_key, Right.READ), (settings.api_key, Right.WRITE))
        self._keys = [
            (key.get_secret_value().strip().encode(), right) for key, right in given if key
        ]
        self._by_key = [(_digest(key), right) for key, right in self._keys]
        self._ticket_seconds = settings.sign_in_seconds

    def right_of_key(self, key: bytes) -> Right:
        return _match(key, self._by_key)

    def right_of_ticket(self, ticket: bytes) -> Right:
        found = _TICKET.fullmatch(ticket)
        if found is None or time.time() > int(found[1]) + self._ticket_seconds:
            return Right.NONE
        tickets = [(_ticket(key, int(found[1])).encode(), right) for key, right in self._keys]
        return _match(ticket, [(_digest(each), right) for each, right in tickets])


def ticket_for(key: bytes) -> str:
    """What a browser keeps in place of the key."""
    return _ticket(key, ceil(time.time()))


def _ticket(key: bytes, issued_at: int) -> str:
    signature = hmac.new(key, b"cartserve pages %d" % issued_at, "sha256").hexdigest()
    return f"{issued_at}.{signature}"


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _match(secret: bytes, known: list[tuple[bytes, Right]]) -> Right:
    # Digests have one length, so the time taken tells nothing of a key, not even its length.
    offered, found = _digest(secret), Right.NONE
    for digest, right in known:
        if hmac.compare_digest(offered, digest):
            found = right
    return found
