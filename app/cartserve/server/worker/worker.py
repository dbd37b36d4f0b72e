"""A worker: takes jobs from the DBOS queues, so that small ones run beside a long one."""

import threading
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowSerializationFormat
from filelock import FileLock, Timeout

from cartserve.errors import CannotStart, StorageUnavailable
from cartserve.server.logs import capture_library_logs, describe_error, log_event
from cartserve.server.services.context import Services
from cartserve.server.storage import heartbeats, queue
from cartserve.server.worker.runner import JobRunner
from cartserve.server.worker.trainer import Trainer
from cartserve.server.worker.trainers import Trainers
from cartserve.server.worker.upkeep import Upkeep

_JOBS_AT_ONCE = {queue.LONG_JOBS: 1, queue.SMALL_JOBS: 2}
"""One of the two small ones may turn out to be long."""
_POLL_SECONDS = 2.0
_LONGEST_ROUND = 3.0
_LOCK_PATIENCE = 3.0
_LISTEN_SECONDS = 60


class Worker:
    """On SQLite there is one, whose fixed id lets it resume its jobs as soon as it starts."""

    def __init__(self, services: Services, trainer: Trainer) -> None:
        self._services, file = services, services.database.file
        self._id = "local" if file else uuid4().hex
        self._stopping, self._has_queues = threading.Event(), False
        if file:
            self._lock = FileLock(f"{file}.worker.lock", mode=0o600, thread_local=False)
            try:
                self._lock.acquire(timeout=_LOCK_PATIENCE)
            except Timeout:
                raise CannotStart(
                    f"Another cartserve worker is using {file}. SQLite allows one: stop it, "
                    "add --no-worker, or use PostgreSQL."
                ) from None
        self._trainers = Trainers(trainer)
        self._runner = JobRunner(services, self._trainers)

    def start(self) -> None:
        self._launch()
        self._repeat(self._open_queues, _LONGEST_ROUND)
        self._services.job_queued.listeners.add(self._wake)
        upkeep = Upkeep(self._services, self._id)
        pause = min(_LONGEST_ROUND, self._services.settings.takeover_seconds / 8)
        self._repeat(upkeep.run, pause)
        self._repeat(self._trainers.keep_one_warm, _LONGEST_ROUND)
        if self._services.database.file is None:
            self._repeat(self._listen, 1)
        log_event("worker_started", worker_id=self._id)

    def stop(self) -> None:
        """DBOS takes seconds to shut down, and holds nothing that the process's end would lose."""
        self._stopping.set()
        self._runner.stop()
        database = self._services.database
        if database.file is None:  # Others then need not wait to take over what it had claimed.
            with suppress(StorageUnavailable), database.write() as connection:
                heartbeats.forget(connection, self._id)

    def _launch(self) -> None:
        DBOS(
            config={
                "name": queue.APPLICATION,
                "application_version": queue.APPLICATION_VERSION,
                "executor_id": self._id,
                "system_database_url": self._services.database.url_with_password,
                "dbos_system_schema": self._services.queue.schema,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "enable_otlp": False,
                "log_level": "WARNING",
                "notification_listener_polling_interval_sec": 60,  # No workflow takes messages.
                "sys_db_pool_size": 5,
                "sys_db_idle_transaction_timeout_sec": 15,
            }
        )
        capture_library_logs()

        # The runner commits the result itself, once, so the workflow needs no checkpoints.
        @DBOS.workflow(
            name=queue.WORKFLOW,
            max_recovery_attempts=None,
            serialization_type=WorkflowSerializationFormat.PORTABLE,
        )
        def train(model_id: str) -> None:
            self._runner.run(model_id)
            # The queue has room only once this returns, so wake it just after.
            for delay in (0.01, 0.05, 0.25):
                threading.Timer(delay, self._wake).start()

        DBOS.launch()

    def _open_queues(self) -> None:
        """Registering is a write, which a full disk refuses. The API must start all the same."""
        if not self._has_queues:
            for name, count in _JOBS_AT_ONCE.items():
                DBOS.register_queue(
                    name, worker_concurrency=count, polling_interval_sec=_POLL_SECONDS
                )
            self._has_queues = True
            self._wake()

    def _wake(self) -> None:
        if self._has_queues and not self._stopping.is_set():
            for name in _JOBS_AT_ONCE:
                DBOS.wake_queue(name)

    def _listen(self) -> None:
        """Wake at each job that any process queues on PostgreSQL."""
        with self._services.database.engine.connect() as connection:
            listener = connection.connection.driver_connection
            assert listener is not None
            connection.detach()
            listener.autocommit = True
            with suppress(listener.OperationalError):
                listener.execute(f"LISTEN {queue.CHANNEL}")
                while not self._stopping.is_set():
                    for _ in listener.notifies(timeout=_LISTEN_SECONDS):
                        self._wake()
            connection.invalidate()

    def _repeat(self, task: Callable[[], object], pause: float) -> None:
        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    task()
                except Exception as error:
                    if not self._stopping.is_set():
                        kind = describe_error(error)["error"]
                        log_event("worker_task_failed", "warning", task=task.__name__, error=kind)
                self._stopping.wait(pause)

        threading.Thread(target=loop, daemon=True).start()
