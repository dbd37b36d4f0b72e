"""Keep the answers that have a key. They wait in this process, and are stored every few seconds."""

import asyncio
from collections import deque
from dataclasses import dataclass
from datetime import date, timedelta
from io import BytesIO
from tempfile import SpooledTemporaryFile
from time import sleep
from typing import IO

from cartserve.data.limits import MEBIBYTE
from cartserve.server.logs import describe_error, log_event
from cartserve.server.services.counting import SECONDS_BETWEEN_WRITES, date_of, today
from cartserve.server.storage import models, outcomes
from cartserve.server.storage.database import Database
from cartserve.server.tasks.kept_answers import HeldAnswers
from cartserve.server.tasks.results import Result, Served

DAYS_TO_AWAIT_AN_ANSWER = 1
"""An outcome may overtake its answer, which another process still holds."""
_IN_MEMORY_BYTES = 8 * MEBIBYTE
_SECONDS_BETWEEN_BATCHES = 0.01
"""SQLite's other writers do not queue, so they need a moment in which its lock is free."""


@dataclass(eq=False)
class _Waiting:
    model_id: str
    day: int
    answers: HeldAnswers | IO[bytes]
    """A file of batches stands at the first that is not yet stored."""


class AnswerKeeper:
    """Its public methods are for the event loop. Answers are stored in the order they came in."""

    def __init__(self, database: Database, key_days: int) -> None:
        self._database, self._key_days = database, key_days
        self._waiting: deque[_Waiting] = deque()
        self._open: dict[tuple[str, int], HeldAnswers] = {}
        """Those of `_waiting` that a further small request may be added to."""
        self._writing, self._is_failing, self._swept_on = asyncio.Lock(), False, 0

    def hold(self, model_id: str, served: Served) -> None:
        """Take the answers of a small request."""
        loaded, predicted, keys = served.unwritten
        if (held := self._open.get(place := (model_id, today()))) is None:
            held = self._open[place] = HeldAnswers(loaded)
            self._waiting.append(_Waiting(*place, held))
        held.add(predicted, keys)

    async def take_batches(self, model_id: str, result: Result[Served]) -> None:
        """Take those that a task wrote."""
        batches = await asyncio.to_thread(_copy_of_batches, result)
        self._open.pop((model_id, today()), None)
        self._waiting.append(_Waiting(model_id, today(), batches))

    async def keep_writing(self) -> None:
        while True:
            await self.write()
            await asyncio.sleep(SECONDS_BETWEEN_WRITES)

    async def write(self) -> None:
        """Store all that is known. What cannot be stored now stays for the next time."""
        await asyncio.shield(self._write())

    async def close(self) -> None:
        """Store the last answers, however long that takes while the database works."""
        if self._waiting:
            await self.write()
        if self._waiting:
            log_event(
                "answers_lost", "error", models=sorted({each.model_id for each in self._waiting})
            )

    async def _write(self) -> None:
        async with self._writing:
            self._open, due = {}, list(self._waiting)
            try:
                if due or self._swept_on != today():
                    await asyncio.to_thread(self._catch_up, due)
                self._is_failing = False
            except Exception as error:  # Predictions go on, whatever the trouble.
                if not self._is_failing:
                    log_event("answers_not_written", "warning", **describe_error(error))
                self._is_failing = True

    def _catch_up(self, due: list[_Waiting]) -> None:
        # Batches are smaller than what is held, so all become those, whatever the database does.
        files = [(each, _as_file(each)) for each in due]
        try:
            for waiting, file in files:
                self._store_batches(waiting.model_id, date_of(waiting.day), file)
                self._waiting.popleft()
                file.close()
        finally:  # On a full disk, this may be what makes room.
            if self._swept_on != (day := today()):
                self._database.even_if_full(lambda: self._forget_expired(date_of(day)))
                self._swept_on = day

    def _store_batches(self, model_id: str, day: date, file: IO[bytes]) -> None:
        for number, batch in enumerate(iter(file.readline, b"")):
            sleep(_SECONDS_BETWEEN_BATCHES * bool(number))
            file.seek(-len(batch), 1)  # It is tried again unless its commit is confirmed.
            with self._database.write(len(batch)) as connection:
                if (model := models.lock(connection, model_id)) is None:
                    return
                outcomes.add_answers(connection, model, day, batch.decode())
            file.seek(len(batch), 1)

    def _forget_expired(self, day: date) -> None:
        limits = day - timedelta(self._key_days), day - timedelta(DAYS_TO_AWAIT_AN_ANSWER)
        with self._database.read() as connection:
            model_ids = outcomes.models_with_expired(connection, *limits)
        for model_id in model_ids:
            with self._database.write() as connection:
                if (model := models.lock(connection, model_id)) is not None:
                    outcomes.forget_expired(connection, model, *limits)
        if model_ids:
            self._database.reclaim()


def _as_file(waiting: _Waiting) -> IO[bytes]:
    held = waiting.answers
    if not isinstance(held, HeldAnswers):
        return held
    # Should this fail, it fails once, and does not hold up all that come after it.
    waiting.answers = batches = BytesIO()
    held.write(batches)
    batches.seek(0)
    return batches


def _copy_of_batches(result: Result[Served]) -> IO[bytes]:
    copy = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - closed once it is stored
    n_bytes = result.value.n_kept_bytes
    result.output.seek(result.value.n_log_bytes)
    for start in range(0, n_bytes, MEBIBYTE):
        copy.write(result.output.read(min(MEBIBYTE, n_bytes - start)))
    copy.seek(0)
    return copy
