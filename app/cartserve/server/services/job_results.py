"""The ends of a job. Each is committed once, and deletes the training rows with it."""

from tempfile import SpooledTemporaryFile

from cartserve.datasets.dataset import Dataset
from cartserve.datasets.stored import read_job
from cartserve.model.model import Model
from cartserve.model.stored import write_model
from cartserve.params.base import Params
from cartserve.server.schemas.summaries import model_summary
from cartserve.server.storage import blobs, counters, models
from cartserve.server.storage.database import Database
from cartserve.server.storage.models import Attempt
from cartserve.server.temporary_files import restore_temporary_folder


def load_job(database: Database, attempt: Attempt) -> tuple[Dataset, Params]:
    """A job that was deleted meanwhile reads as damaged, but nobody is left to be told so."""
    restore_temporary_folder()
    with SpooledTemporaryFile(blobs.IN_MEMORY_BYTES) as file:
        with database.read() as connection:
            blobs.copy_out(connection, attempt.model_id, "job", file)
        return read_job(file)


def finish(database: Database, attempt: Attempt, model: Model) -> None:
    values = {"status": "ready", "progress": 1.0, "summary": model_summary(model)}
    with blobs.serialised(write_model, model) as file, database.write(file.tell()) as connection:
        if models.update_attempt(connection, attempt, **values) is not None:
            blobs.drop(connection, attempt.model_id, "job")
            blobs.put(connection, attempt.model_id, "model", file)
            counters.add_one(connection, "ready")


def fail(database: Database, attempt: Attempt, reason: str) -> None:
    def record() -> None:
        with database.write() as connection:
            values = {"status": "failed", "error": reason}
            if models.update_attempt(connection, attempt, **values) is not None:
                blobs.drop(connection, attempt.model_id, "job")
                counters.add_one(connection, "failed")

    database.even_if_full(record)
