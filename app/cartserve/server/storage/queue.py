"""The DBOS queue of training jobs, as seen by a process that adds to it."""

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowSerializationFormat

from cartserve.server.storage.database import Database

APPLICATION = "cartserve"
APPLICATION_VERSION = "1"
"""Fixed, since DBOS recovers only the jobs of its own version."""
QUEUE = "training"
WORKFLOW = "train"
CHANNEL = "cartserve_jobs"


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._on_postgres = database.file is None
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(self, connection: sa.Connection, model_id: str) -> None:
        """Part of the caller's transaction. Does nothing if the model is queued already."""
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": model_id,
            "app_version": APPLICATION_VERSION,
            "serialization_type": WorkflowSerializationFormat.PORTABLE,
        }
        self._client.enqueue_in_transaction(connection, options, model_id)
        if self._on_postgres:
            connection.exec_driver_sql(f"NOTIFY {CHANNEL}")
