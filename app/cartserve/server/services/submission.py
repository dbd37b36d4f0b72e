"""Accept a table to train on: check all of it now, then store it and queue its job at once."""

from functools import partial

import sqlalchemy as sa

from cartserve.errors import QueueFull
from cartserve.model.job import Job
from cartserve.model.stored import write_job
from cartserve.server.services.context import Services
from cartserve.server.services.idempotency import store_once
from cartserve.server.services.views import ModelView, view_of
from cartserve.server.settings import Settings
from cartserve.server.storage import blobs, counters, models
from cartserve.server.tasks.new_jobs import fingerprint, job_from
from cartserve.server.tasks.summaries import job_summary
from cartserve.server.tasks.uploads import Upload


def submit(services: Services, upload: Upload, idempotency_key: str | None) -> ModelView:
    if idempotency_key is None:
        with services.database.read() as connection:
            _check_room(connection, services.settings, needed=1)
    job = job_from(upload)
    upload.close()
    row = store_once(
        services.database,
        idempotency_key,
        partial(fingerprint, job),
        partial(_store, services, job),
    )
    services.job_queued.send()
    return view_of(row)


def _store(services: Services, job: Job, key: models.RequestKey | None) -> models.ModelRow:
    summary = job_summary(job)
    with blobs.serialised(write_job, job) as file, services.database.write() as connection:
        row = models.insert(connection, "queued", summary, key)
        blobs.put(connection, row.id, "job", file)
        counters.add_one(connection, "accepted")  # From here on, one request at a time.
        _check_room(connection, services.settings, needed=0)
        services.queue.enqueue(connection, row.id)
    return row


def _check_room(connection: sa.Connection, settings: Settings, needed: int) -> None:
    if len(models.unfinished(connection)) + needed > settings.max_queued_jobs:
        raise QueueFull(
            f"The queue is full: {settings.max_queued_jobs:,} jobs are waiting or running "
            "(CARTSERVE_MAX_QUEUED_JOBS). Try again shortly."
        )
