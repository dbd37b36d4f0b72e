"""Store a model once, however often a request with one `Idempotency-Key` comes."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from cartserve.errors import BadInput
from cartserve.server.storage import models
from cartserve.server.storage.database import Database
from cartserve.server.storage.models import ModelRow, RequestKey


def store_once(
    database: Database,
    idempotency_key: str | None,
    fingerprint: str,
    store: Callable[[RequestKey | None], ModelRow],
) -> ModelRow:
    """`fingerprint` is a digest of the request's content."""
    if idempotency_key is None:
        return store(None)
    key = RequestKey(hashlib.sha256(idempotency_key.encode()).hexdigest(), fingerprint)
    with suppress(sa.exc.IntegrityError):  # The key is taken, maybe by a request still under way.
        return store(key)
    with database.read() as connection:
        row = models.find_by_key(connection, key.digest)
    if row is None or row.fingerprint != key.fingerprint:
        raise BadInput(
            "This Idempotency-Key was used for another table or other settings.",
            field="Idempotency-Key",
        )
    return row
