"""Which right a key, or a browser's ticket for one, gives."""

import hashlib
import hmac

from cartserve.server.http.rights import Right
from cartserve.server.settings import Settings


class Keys:
    def __init__(self, settings: Settings) -> None:
        given = ((settings.predict_key, Right.READ), (settings.api_key, Right.WRITE))
        keys = [(key.get_secret_value().strip().encode(), right) for key, right in given if key]
        self._by_key = [(_digest(key), right) for key, right in keys]
        self._by_ticket = [(_digest(ticket_for(key).encode()), right) for key, right in keys]

    def right_of_key(self, key: bytes) -> Right:
        return _match(key, self._by_key)

    def right_of_ticket(self, ticket: bytes) -> Right:
        return _match(ticket, self._by_ticket)


TICKET_COOKIE = "cartserve_ticket"


def ticket_for(key: bytes) -> str:
    """What a browser keeps in place of the key."""
    return hmac.new(key, b"cartserve pages", "sha256").hexdigest()


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _match(secret: bytes, known: list[tuple[bytes, Right]]) -> Right:
    # Digests have one length, so the time taken tells nothing of a key, not even its length.
    offered, found = _digest(secret), Right.NONE
    for digest, right in known:
        if hmac.compare_digest(offered, digest):
            found = right
    return found
