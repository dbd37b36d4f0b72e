"""Requests that wait for jobs to end. However many there are, they share one poll."""

import asyncio
from contextlib import suppress

from cartserve.server.storage import models
from cartserve.server.storage.database import Database

_POLL_SECONDS = 0.2


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._may_have_changed = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None
        self._is_closed = False

    async def wait(self, model_id: str, seconds: float) -> None:
        """Returns early when there is no such unfinished job, or no way to know."""
        self._waiting[over := asyncio.Event()] = model_id
        self._may_have_changed.set()  # The job may have ended before anyone waited.
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(over.wait(), seconds)
        finally:
            del self._waiting[over]

    def wake(self) -> None:
        """Poll now. Any thread may call this."""
        if (polling := self._polling) is not None and not polling.done():
            polling.get_loop().call_soon_threadsafe(self._may_have_changed.set)

    def close(self) -> None:
        """From the next poll on, nobody waits."""
        self._is_closed = True

    async def _poll(self) -> None:
        while self._waiting:
            self._may_have_changed.clear()
            asked, unfinished = self._waiting.copy(), set()
            with suppress(Exception):  # Each waiter then reads for itself, and meets the error.
                unfinished = await asyncio.to_thread(self._unfinished)
            for over, model_id in asked.items():
                if model_id not in unfinished or self._is_closed:
                    over.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._may_have_changed.wait(), _POLL_SECONDS)

    def _unfinished(self) -> set[str]:
        with self._database.read() as connection:
            return set(models.unfinished(connection))
