"""Threads for kernels. An executor's futures cost more than a small node takes to split."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

import numba

from cartserve.basics.machine import cores

ThreadTask = Callable[[int], object]
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Helper:
    def __init__(self) -> None:
        self.orders: SimpleQueue[tuple[ThreadTask, int]] = SimpleQueue()
        self.failures: SimpleQueue[BaseException | None] = SimpleQueue()
        threading.Thread(target=self._serve, name="kernel", daemon=True).start()

    def _serve(self) -> None:
        while True:
            self.failures.put(_failure_of(*self.orders.get()))


_idle: list[_Helper] = []
if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_idle.clear)


@cache
def available_threads() -> int:
    """The cores that this process may use, within its quota. `NUMBA_NUM_THREADS` lowers it."""
    return min(int(numba.config.NUMBA_NUM_THREADS), math.ceil(cores()))  # type: ignore[attr-defined]


def on_threads(task: ThreadTask, threads: int) -> None:
    """Run `task(0)` to `task(threads - 1)` at once, the first on this thread."""
    helpers = [_take_helper() for _ in range(1, threads)]
    for number, helper in enumerate(helpers, 1):
        helper.orders.put((task, number))
    failures = [_failure_of(task, 0), *(helper.failures.get() for helper in helpers)]
    _idle.extend(helpers)
    for failure in filter(None, failures):
        raise failure


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """The results, in the order of the items."""
    waiting = enumerate(items)  # All threads draw from this one iterator.
    results: dict[int, Result] = {}

    def take_items(thread: int) -> None:
        for index, item in waiting:
            results[index] = function(item)

    on_threads(take_items, min(threads, len(items)))
    return [results[index] for index in range(len(items))]


def _take_helper() -> _Helper:
    try:
        return _idle.pop()
    except IndexError:
        return _Helper()


def _failure_of(task: ThreadTask, number: int) -> BaseException | None:
    try:
        task(number)
    except BaseException as failure:
        return failure
    return None
