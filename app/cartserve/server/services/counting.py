"""Count the rows that models answer. They are added up in memory, and stored every few seconds."""

import asyncio
import json
from collections import Counter
from datetime import UTC, date, datetime
from time import time
from uuid import uuid4

import numpy as np
from pydantic import TypeAdapter

from cartserve.audit.bin_counts import BinCounts
from cartserve.server.logs import log_event
from cartserve.server.storage import models, served_counts
from cartserve.server.storage.database import Database
from cartserve.server.tasks.loaded_models import LoadedModel
from cartserve.server.tasks.results import Served

STORED_COUNTS = TypeAdapter(BinCounts)
SECONDS_BETWEEN_WRITES, _SECONDS_PER_DAY = 2, 86_400
_MOST_UNCOUNTED_BYTES = 1 << 19

_Key = tuple[str, int]
"""A model's id, and a day in UTC as counted from 1970."""


class _Uncounted:
    """The encoded rows of small requests. Counting many at once costs little more than one."""

    def __init__(self, loaded: LoadedModel) -> None:
        self.loaded, self.cells, self.answers = loaded, bytearray(), bytearray()
        self.n_rows = 0
        self.n_new: Counter[str] = Counter()

    def counts(self) -> BinCounts:
        model, answers = self.loaded.model, np.frombuffer(self.answers)
        matrix = np.frombuffer(self.cells).reshape(self.n_rows, model.width)
        return BinCounts.of(model, matrix, answers, self.n_new)


class ServedCounter:
    """All its methods are for the event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._uncounted: dict[_Key, _Uncounted] = {}
        self._n_uncounted_bytes = 0
        self._unwritten: dict[_Key, BinCounts] = {}
        self._unconfirmed: dict[_Key, BinCounts] = {}
        """A batch whose commit may have been made. It is tried again as it is, by its number."""
        self._id, self._batch_number = uuid4().hex, 0
        self._writing, self._is_failing = asyncio.Lock(), False

    def add(self, model_id: str, served: Served) -> None:
        key = model_id, today()
        if served.counts is not None:
            self._keep(key, served.counts)
        elif served.uncounted is not None:
            loaded, matrix, answers = served.uncounted
            if (rows := self._uncounted.get(key)) is None:
                rows = self._uncounted[key] = _Uncounted(loaded)
            rows.n_rows += served.n_rows
            rows.cells += matrix.tobytes()
            rows.answers += answers.tobytes()
            if served.n_new:
                rows.n_new.update(served.n_new)
            self._n_uncounted_bytes += matrix.nbytes + answers.nbytes
            if self._n_uncounted_bytes > _MOST_UNCOUNTED_BYTES:
                asyncio.get_running_loop().call_soon(self._count)  # After this answer has left.

    async def keep_writing(self) -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_WRITES)
            await self.write()

    async def write(self) -> None:
        """Store all that is known. What cannot be stored now stays for the next time."""
        await asyncio.shield(self._write())

    async def _write(self) -> None:
        async with self._writing:
            self._count()
            try:
                await self._store_batch()
                self._unconfirmed, self._unwritten = self._unwritten, {}
                self._batch_number += 1
                await self._store_batch()
                self._is_failing = False
            except Exception as error:  # Predictions go on, whatever the trouble.
                if not self._is_failing:
                    log_event("counts_not_written", "warning", error=type(error).__name__)
                self._is_failing = True

    async def _store_batch(self) -> None:
        if self._unconfirmed:
            await asyncio.to_thread(self._store, self._unconfirmed)
            self._unconfirmed = {}

    def _count(self) -> None:
        uncounted, self._uncounted, self._n_uncounted_bytes = self._uncounted, {}, 0
        for key, rows in uncounted.items():
            self._keep(key, rows.counts())

    def _keep(self, key: _Key, counts: BinCounts) -> None:
        earlier = self._unwritten.get(key)
        self._unwritten[key] = counts if earlier is None else earlier.plus(counts)

    def _store(self, batch: dict[_Key, BinCounts]) -> None:
        with self._database.write() as connection:
            for model_id, number in sorted(batch):  # Locks in one order cannot deadlock.
                if models.lock(connection, model_id) is None:
                    continue
                counts, day = batch[model_id, number], date_of(number)
                stored = served_counts.by_day(connection, model_id, day).get(day)
                # The number of each process's last batch is kept beside the counts.
                batches = json.loads(stored or "{}").get("batches", {})
                if batches.get(self._id) == self._batch_number:
                    continue
                if stored:
                    counts = counts.plus(STORED_COUNTS.validate_json(stored))
                fields = STORED_COUNTS.dump_python(counts, mode="json")
                fields["batches"] = batches | {self._id: self._batch_number}
                served_counts.put(
                    connection, model_id, day, json.dumps(fields, separators=(",", ":"))
                )


def today() -> int:
    """In UTC, as counted from 1970."""
    return int(time()) // _SECONDS_PER_DAY


def date_of(day: int) -> date:
    return datetime.fromtimestamp(day * _SECONDS_PER_DAY, UTC).date()
