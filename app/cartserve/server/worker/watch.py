"""Watch one attempt at a job, and stop it when it is stuck, over a limit, or not wanted."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from cartserve.compiled import COMPILING
from cartserve.errors import StorageUnavailable
from cartserve.server.services.context import Services
from cartserve.server.storage import models
from cartserve.server.storage.models import Attempt
from cartserve.server.worker.trainer import Trainer

_LOOK_EVERY = 0.1
_SMALL_JOB_SECONDS = 5
_STILL_SECONDS_BEFORE_START, _STILL_SECONDS = 5, 60
"""A process that uses no CPU for so long is frozen. A job may be waiting for the database."""


@dataclass(frozen=True)
class Ending:
    """How an attempt ended. With nothing set, there is no more to do for the job here."""

    failure: str | None = None
    retry: bool = False
    died: str | None = None
    started: bool = True
    is_too_long: bool = False
    """For the queue of small jobs."""


class Watch:
    def __init__(
        self, services: Services, trainer: Trainer, attempt: Attempt, may_go_on: Callable[[], bool]
    ) -> None:
        """`may_go_on` is asked once the job has run for longer than a small one does."""
        self._settings, self._database = services.settings, services.database
        self._trainer, self._attempt, self._may_go_on = trainer, attempt, may_go_on
        self._started_at: float | None = None
        self._shown_wait: str | None = None
        self._cpu_seconds, self._stirred_at = 0.0, time.monotonic()

    def until_end(self) -> Ending:
        trainer, is_sent = self._trainer, False
        while True:
            if trainer.is_warm and not is_sent:
                url = self._database.url_with_password
                trainer.send({"database": url, "attempt": asdict(self._attempt)})
                is_sent = True
            self._show_wait()
            message = trainer.receive(_LOOK_EVERY)
            if message["event"] == "ended":
                return Ending(message.get("failure"), message.get("retry", False))
            if message["event"] == "died":
                return Ending(died=message["cause"], started=self._started_at is not None)
            if message["event"] == "started":
                self._started_at = time.monotonic()
            elif (ending := self._fault()) is not None:
                trainer.kill()
                return ending
            elif self._is_unwanted(message.get("progress")):
                if is_sent:  # Killing it while it compiles would only throw that work away.
                    trainer.kill()
                return Ending()

    def _show_wait(self) -> None:
        wait = COMPILING if self._trainer.is_compiling else None
        if wait != self._shown_wait:
            with suppress(StorageUnavailable):
                with self._database.write() as connection:
                    models.set_waiting_for(connection, self._attempt, wait)
                self._shown_wait = wait

    def _fault(self) -> Ending | None:
        limits, now, has_started = self._settings, time.monotonic(), self._started_at is not None
        if (cpu_seconds := self._trainer.cpu_seconds) != self._cpu_seconds:
            self._cpu_seconds, self._stirred_at = cpu_seconds, now
        if now - self._stirred_at > (
            _STILL_SECONDS if has_started else _STILL_SECONDS_BEFORE_START
        ):
            return Ending(died="freezing", started=has_started)
        if self._started_at is None:
            return None
        if now - self._started_at > limits.job_seconds:
            return Ending(
                f"Training passed its time limit of {limits.job_seconds:g} seconds "
                "(CARTSERVE_JOB_SECONDS)."
            )
        if self._trainer.memory > limits.job_memory_bytes:
            return Ending(
                f"Training passed its memory limit of {limits.job_memory_bytes:,} bytes "
                "(CARTSERVE_JOB_MEMORY_BYTES)."
            )
        if now - self._started_at > _SMALL_JOB_SECONDS and not self._may_go_on():
            return Ending(is_too_long=True)
        return None

    def _is_unwanted(self, progress: float | None) -> bool:
        """The model was deleted, or another worker has taken the job over."""
        with suppress(StorageUnavailable):
            if progress is not None:
                with self._database.write() as connection:
                    models.raise_progress(connection, self._attempt, progress)
        with suppress(StorageUnavailable), self._database.read() as connection:
            return models.is_superseded(connection, self._attempt)
        return False
