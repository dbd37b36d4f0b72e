"""See jobs through to their ends, whatever becomes of the training processes."""

import threading
from functools import partial

from cartserve.errors import StorageUnavailable
from cartserve.server.logs import log_event
from cartserve.server.services.context import Services
from cartserve.server.services.job_results import fail
from cartserve.server.storage import models
from cartserve.server.storage.models import Attempt
from cartserve.server.worker.trainers import Trainers
from cartserve.server.worker.watch import Ending, Watch

MOST_CRASHES = 5
MOST_FAILED_STARTS = 20
MOST_ATTEMPTS = 100
_PAUSE = 0.25
_SECONDS_TO_STOP = 3


class JobRunner:
    """Each job runs on a thread of its own."""

    def __init__(self, services: Services, trainers: Trainers) -> None:
        self._services, self._database, self._trainers = services, services.database, trainers
        self._stopping, self._changed = threading.Event(), threading.Condition()
        self._running: list[str] = []
        self._long_jobs: set[str] = set()

    def run(self, model_id: str) -> None:
        with self._changed:
            self._running.append(model_id)
        try:
            self._attempt_until_ended(model_id)
        finally:
            with self._changed:
                self._running.remove(model_id)
                self._long_jobs.discard(model_id)
                self._changed.notify_all()
        self._services.job_ended.send()
        self._trainers.keep_one_warm()

    def stop(self) -> None:
        """Running jobs go back to the queue."""
        self._stopping.set()
        self._trainers.stop()
        with self._changed:
            self._changed.wait_for(lambda: not self._running, _SECONDS_TO_STOP)

    def _attempt_until_ended(self, model_id: str) -> None:
        failed_starts = 0
        while not self._stopping.is_set():
            try:
                ending = self._attempt(model_id, failed_starts)
            except StorageUnavailable:
                ending = Ending(retry=True)
            failed_starts += not ending.started
            if not ending.retry:
                break
            self._stopping.wait(_PAUSE)

    def _attempt(self, model_id: str, failed_starts: int) -> Ending:
        with self._database.write() as connection:
            attempt = models.begin_attempt(connection, model_id)
            if not models.is_small(connection, model_id):
                self._long_jobs.add(model_id)
        if attempt is None:
            return Ending()
        log_event("job_started", model_id=model_id, attempt=attempt.number)
        if attempt.number > MOST_ATTEMPTS:
            ending = Ending(f"Training was interrupted {MOST_ATTEMPTS} times, and is given up.")
        else:
            with self._trainers.lend() as trainer:
                may_go_on = partial(self._may_run_long, model_id)
                ending = Watch(self._services, trainer, attempt, may_go_on).until_end()
        if ending.died:
            ending = self._judge_death(attempt, ending, failed_starts)
        if ending.is_too_long:  # The worker's next round puts it in the other queue.
            with self._database.write() as connection:
                models.update_attempt(connection, attempt, status="queued", is_small=False)
        if ending.failure:
            fail(self._database, attempt, ending.failure)
        log_event("job_ended", model_id=model_id, failed=bool(ending.failure), retry=ending.retry)
        return ending

    def _may_run_long(self, model_id: str) -> bool:
        """A job that only looked small keeps its place, unless a long one is running already."""
        with self._changed:
            if not self._long_jobs:
                self._long_jobs.add(model_id)
            return model_id in self._long_jobs

    def _judge_death(self, attempt: Attempt, ending: Ending, failed_starts: int) -> Ending:
        # If the whole service is going down, that shows within this pause, and is no crash.
        if self._stopping.wait(_PAUSE):
            with self._database.write() as connection:
                models.update_attempt(connection, attempt, status="queued")
            return Ending()
        if not ending.started:
            if failed_starts + 1 < MOST_FAILED_STARTS:
                return Ending(retry=True, started=False)
            return Ending(f"The training process cannot start: it died by {ending.died}.")
        with self._database.write() as connection:
            crashes = models.count_crash(connection, attempt)
        if crashes is None or crashes < MOST_CRASHES:
            return Ending(retry=crashes is not None)
        return Ending(
            f"The training process was killed or crashed {crashes} times, last by {ending.died}. "
            "It may be running out of memory."
        )
