"""One pool of threads for all kernels."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba


def available_threads() -> int:
    """The cores that this process may use. `NUMBA_NUM_THREADS` lowers it."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="kernel")


def on_threads(task: Callable[[int], object], threads: int) -> None:
    """Run `task(0)` to `task(threads - 1)` at once, the first on this thread."""
    others = [_pool(os.getpid()).submit(task, thread) for thread in range(1, threads)]
    try:
        task(0)
    finally:
        for other in others:
            other.result()
