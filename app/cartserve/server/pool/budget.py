"""How tasks share the memory budget and the cores.

No task's cost is known beforehand, so each starts in a small place for short work. One that
outgrows it moves to a place for long work, and takes further places as its memory grows. Short
work therefore never waits behind long work, and all places together stay within the budget.
"""

import asyncio
from math import ceil
from time import monotonic

from cartserve.basics import machine
from cartserve.data.limits import MEBIBYTE
from cartserve.errors import Busy, OverLimit
from cartserve.server.pool.processes import Usage
from cartserve.server.settings import Settings
from cartserve.server.tasks.bodies import Body, size_of

_SHORT_CPU_SECONDS, _SHORT_SECONDS = 0.5, 5.0
_MOST_SHORT_BYTES = 256 * MEBIBYTE
_MOST_SHORT_BODY_BYTES = 16 * MEBIBYTE
_MEMORY_PER_JSON_BYTE = 10
_FEWEST_PLACES, _MOST_PLACES = 2, 8
_SHARED_OUT = 0.9
"""The rest allows for what a process takes between two looks at it."""


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.settings, cores = settings, machine.cores()
        n_bytes = _SHARED_OUT * settings.request_memory_bytes
        self.n_short = min(max(int(cores), _FEWEST_PLACES), _MOST_PLACES)
        self.n_long = min(max(int(cores / 2), _FEWEST_PLACES), _MOST_PLACES)
        self.short_bytes = min(_MOST_SHORT_BYTES, n_bytes / 4 / self.n_short)
        self.long_bytes = (n_bytes - self.n_short * self.short_bytes) / self.n_long
        self.short_places = asyncio.Semaphore(self.n_short)
        self.long_places = asyncio.Semaphore(self.n_long)
        self.taking_several = asyncio.Lock()
        """Two tasks that each held some places and waited for more would wait for ever."""


class Claim:
    """One task's hold on the budget."""

    def __init__(self, budget: Budget, body: Body) -> None:
        """A long body spares it a start that is bound to be in vain."""
        self._budget, self._patience = budget, budget.settings.busy_seconds
        likely_places = size_of(body.content) * _MEMORY_PER_JSON_BYTE / budget.long_bytes
        is_long = sum(map(size_of, body.contents)) > _MOST_SHORT_BODY_BYTES
        self._n_long = min(max(1, ceil(likely_places)), budget.n_long) if is_long else 0
        self._held: list[asyncio.Semaphore] = []

    @property
    def is_short(self) -> bool:
        return not self._n_long

    async def take(self) -> None:
        """Wait for as many places as the task is known to need."""
        budget, started = self._budget, monotonic()
        try:
            async with asyncio.timeout(self._patience):
                if self._n_long > 1:
                    async with budget.taking_several:
                        for _ in range(self._n_long):
                            await self._take_one(budget.long_places)
                else:
                    await self._take_one(
                        budget.long_places if self._n_long else budget.short_places
                    )
        except TimeoutError:
            raise Busy(
                "Other heavy requests have kept the service busy for "
                f"{budget.settings.busy_seconds:g} seconds (CARTSERVE_BUSY_SECONDS). "
                "Try again shortly."
            ) from None
        self._patience -= monotonic() - started

    def release(self) -> None:
        while self._held:
            self._held.pop().release()

    async def cover(self, usage: Usage, seconds: float) -> bool:
        """Take more places if the task has outgrown its own. False if it must wait for them."""
        budget, settings = self._budget, self._budget.settings
        if seconds > settings.request_seconds:
            raise OverLimit(
                f"The request takes over {settings.request_seconds:g} seconds, the limit "
                "(CARTSERVE_REQUEST_SECONDS). Send less at a time."
            )
        if usage.n_bytes > budget.n_long * budget.long_bytes:
            raise OverLimit(
                "The request needs more memory than fits the limit of "
                f"{settings.request_memory_bytes:,} bytes (CARTSERVE_REQUEST_MEMORY_BYTES). "
                "Send less at a time. A file can hold far more than its size suggests."
            )
        if self.is_short:
            is_brief = usage.cpu_seconds <= _SHORT_CPU_SECONDS and seconds <= _SHORT_SECONDS
            if is_brief and usage.n_bytes <= budget.short_bytes:
                return True
            self._n_long = 1
            if budget.long_places.locked():
                return False
            self.release()
            await self._take_one(budget.long_places)
        while usage.n_bytes > self._n_long * budget.long_bytes:
            if budget.long_places.locked():
                self._n_long = budget.n_long  # With all of them, it need not start a third time.
                return False
            self._n_long += 1
            await self._take_one(budget.long_places)
        return True

    async def _take_one(self, places: asyncio.Semaphore) -> None:
        await places.acquire()
        self._held.append(places)
