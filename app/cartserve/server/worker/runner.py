"""See one job through to its end, whatever becomes of the training process."""

import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass

from cartserve.errors import StorageUnavailable
from cartserve.server.logs import log_event
from cartserve.server.services.context import Services
from cartserve.server.services.job_results import fail
from cartserve.server.storage import models
from cartserve.server.storage.models import Attempt
from cartserve.server.worker.trainer import Trainer

MOST_CRASHES = 5
MOST_FAILED_STARTS = 20
MOST_ATTEMPTS = 100
_LOOK_EVERY = 0.1
_PAUSE = 0.25


@dataclass(frozen=True)
class _Ending:
    """How an attempt ended. With nothing set, there is no more to do for the job here."""

    failure: str | None = None
    retry: bool = False
    died: str | None = None
    started: bool = True


class JobRunner:
    def __init__(self, services: Services, trainer: Trainer) -> None:
        self._services, self._database = services, services.database
        self._stopping = threading.Event()
        self._busy, self._replacing = threading.Lock(), threading.Lock()
        self._trainer = trainer

    def run(self, model_id: str) -> None:
        with self._busy:
            failed_starts = 0
            while not self._stopping.is_set():
                try:
                    ending = self._attempt(model_id, failed_starts)
                except StorageUnavailable:
                    ending = _Ending(retry=True)
                failed_starts += not ending.started
                if not ending.retry:
                    break
                self._stopping.wait(_PAUSE)
        self._services.job_ended.send()

    def keep_warm(self) -> Trainer:
        with self._replacing:
            if not self._trainer.alive and not self._stopping.is_set():
                self._trainer = Trainer()
            return self._trainer

    def stop(self) -> None:
        """A running job goes back to the queue."""
        self._stopping.set()
        with self._replacing:
            self._trainer.kill()
        self._busy.acquire(timeout=3)

    def _attempt(self, model_id: str, failed_starts: int) -> _Ending:
        with self._database.write() as connection:
            attempt = models.begin_attempt(connection, model_id)
        if attempt is None:
            return _Ending()
        log_event("job_started", model_id=model_id, attempt=attempt.number)
        if attempt.number > MOST_ATTEMPTS:
            ending = _Ending(f"Training was interrupted {MOST_ATTEMPTS} times, and is given up.")
        else:
            ending = self._watch(self.keep_warm(), attempt)
        if ending.died:
            ending = self._judge_death(attempt, ending, failed_starts)
        if ending.failure:
            fail(self._database, attempt, ending.failure)
        log_event("job_ended", model_id=model_id, failed=bool(ending.failure), retry=ending.retry)
        return ending

    def _watch(self, trainer: Trainer, attempt: Attempt) -> _Ending:
        limits, started_at = self._services.settings, None
        trainer.send({"database": self._database.url_with_password, "attempt": asdict(attempt)})
        while True:
            message = trainer.receive(_LOOK_EVERY)
            if message["event"] == "ended":
                return _Ending(message.get("failure"), message.get("retry", False))
            if message["event"] == "died":
                return _Ending(died=message["cause"], started=started_at is not None)
            ending = None
            if message["event"] == "started":
                started_at = time.monotonic()
            elif started_at is None:
                continue  # Killing it while it compiles would only throw that work away.
            elif time.monotonic() - started_at > limits.job_seconds:
                ending = _Ending(
                    f"Training passed its time limit of {limits.job_seconds:g} seconds "
                    "(CARTSERVE_JOB_SECONDS)."
                )
            elif trainer.memory > limits.job_memory_bytes:
                ending = _Ending(
                    f"Training passed its memory limit of {limits.job_memory_bytes:,} bytes "
                    "(CARTSERVE_JOB_MEMORY_BYTES)."
                )
            elif self._is_unwanted(attempt, message.get("progress")):
                ending = _Ending()
            if ending is not None:
                trainer.kill()
                self.keep_warm()
                return ending

    def _is_unwanted(self, attempt: Attempt, progress: float | None) -> bool:
        """The model was deleted, or another worker has taken the job over."""
        with suppress(StorageUnavailable):
            if progress is not None:
                with self._database.write() as connection:
                    models.raise_progress(connection, attempt, progress)
            with self._database.read() as connection:
                return models.is_superseded(connection, attempt)
        return False

    def _judge_death(self, attempt: Attempt, ending: _Ending, failed_starts: int) -> _Ending:
        # If the whole service is going down, that shows within this pause, and is no crash.
        if self._stopping.wait(_PAUSE):
            with self._database.write() as connection:
                models.update_attempt(connection, attempt, status="queued")
            return _Ending()
        if not ending.started:
            if failed_starts + 1 < MOST_FAILED_STARTS:
                return _Ending(retry=True, started=False)
            return _Ending(f"The training process cannot start: it died by {ending.died}.")
        with self._database.write() as connection:
            crashes = models.count_crash(connection, attempt)
        if crashes is None or crashes < MOST_CRASHES:
            return _Ending(retry=crashes is not None)
        return _Ending(
            f"The training process was killed or crashed {crashes} times, last by {ending.died}. "
            "It may be running out of memory."
        )
