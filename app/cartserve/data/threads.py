"""Read a large table's columns side by side. polars and NumPy let go of the GIL as they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ROWS = 100_000
"""A new thread must first compile each regular expression anew."""
_MOST_THREADS = 4
"""Each holds a whole column in several forms."""


def side_by_side(
    function: Callable[[Item], Result], items: Iterable[Item], n_rows: int
) -> Iterator[Result]:
    """Give the results in order, and work only a little ahead of whoever takes them."""
    n_threads = min(pl.thread_pool_size(), _MOST_THREADS) if n_rows >= _FEWEST_ROWS else 1
    if n_threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads) as threads:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(threads.submit(function, item))
            if len(running) > n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
