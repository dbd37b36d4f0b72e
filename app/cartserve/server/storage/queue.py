"""The DBOS queues of training jobs, as seen by a process that adds to them."""

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowSerializationFormat

from cartserve.server.storage import models
from cartserve.server.storage.database import Database
from cartserve.server.storage.schema import VERSION_TABLE

APPLICATION = "cartserve"
APPLICATION_VERSION = "cartserve-1"
"""Fixed, since DBOS recovers only the jobs of its own version."""
SMALL_JOBS, LONG_JOBS = "cartserve-small-jobs", "cartserve-long-jobs"
WORKFLOW = "train"
CHANNEL = "cartserve_jobs"
_LONGEST_NAME_BYTES = 63


def queue_schema(database: Database) -> str:
    """On PostgreSQL, each store has a schema for its queue, which nothing else uses."""
    if database.file:
        return "main"
    with database.read() as connection:
        home = connection.exec_driver_sql(
            "SELECT nspname FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid "
            f"WHERE pg_class.oid = '{VERSION_TABLE}'::regclass"
        ).scalar_one()
    return f"cartserve_jobs_{home}".encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._on_postgres = database.file is None
        self.schema = queue_schema(database)
        self._client = DBOSClient(
            dbos_system_schema=self.schema,
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(self, connection: sa.Connection, model_id: str) -> None:
        """Part of the caller's transaction. Does nothing if the model is queued already."""
        options: EnqueueOptions = {
            "queue_name": SMALL_JOBS if models.is_small(connection, model_id) else LONG_JOBS,
            "workflow_name": WORKFLOW,
            "workflow_id": model_id,
            "app_version": APPLICATION_VERSION,
            "serialization_type": WorkflowSerializationFormat.PORTABLE,
        }
        self._client.enqueue_in_transaction(connection, options, model_id)
        if self._on_postgres:
            connection.exec_driver_sql(f"NOTIFY {CHANNEL}")
