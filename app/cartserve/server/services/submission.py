"""Store what a task has prepared: a job, which is queued in the same transaction, or a model."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from cartserve.errors import BadInput, QueueFull
from cartserve.server.services.context import Services
from cartserve.server.services.views import ModelView, view_of
from cartserve.server.settings import Settings
from cartserve.server.storage import blobs, counters, models
from cartserve.server.storage.database import Database
from cartserve.server.storage.models import ModelRow, RequestKey
from cartserve.server.tasks.bodies import size_of
from cartserve.server.tasks.results import NewEntry, Result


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


def check_queue(services: Services) -> None:
    """Refuses before a table is read for nothing."""
    with services.database.read() as connection:
        _check_room(connection, services.settings, needed=1)


def submit_job(services: Services, job: Result[NewEntry], idempotency_key: str | None) -> ModelView:
    def store(key: models.RequestKey | None) -> models.ModelRow:
        with services.database.write(size_of(job.output), defers_copy=True) as connection:
            summary, about = job.value.summary, job.value.about
            row = models.insert(connection, "queued", summary, about, key, job.value.is_small)
            blobs.put(connection, row.id, "job", job.output)
            counters.add_one(connection, "accepted")  # From here on, one request at a time.
            _check_room(connection, services.settings, needed=0)
            services.queue.enqueue(connection, row.id)
        return row

    with job.output:
        row = store_once(services.database, idempotency_key, job.value.fingerprint, store)
    services.job_queued.send()
    return view_of(row)


def submit_model(
    services: Services, model: Result[NewEntry], idempotency_key: str | None
) -> ModelView:
    def store(key: models.RequestKey | None) -> models.ModelRow:
        with services.database.write(size_of(model.output)) as connection:
            summary, about = model.value.summary, model.value.about
            row = models.insert(connection, "ready", summary, about, key)
            blobs.put(connection, row.id, "model", model.output)
        return row

    with model.output:
        row = store_once(services.database, idempotency_key, model.value.fingerprint, store)
    return view_of(row)


def _check_room(connection: sa.Connection, settings: Settings, needed: int) -> None:
    if len(models.unfinished(connection)) + needed > settings.max_queued_jobs:
        raise QueueFull(
            f"The queue is full: {settings.max_queued_jobs:,} jobs are waiting or running "
            "(CARTSERVE_MAX_QUEUED_JOBS). Try again shortly."
        )
