"""Threads for work that would hold up the event loop."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cartserve.data.limits import MEBIBYTE

Result = TypeVar("Result")

_MOST_SMALL_BYTES = MEBIBYTE
_NICENESS = 10


def _give_way() -> None:
    if sys.platform == "linux":  # Only there does a thread have its own priority.
        thread = threading.get_native_id()
        niceness = os.getpriority(os.PRIO_PROCESS, thread)
        os.setpriority(os.PRIO_PROCESS, thread, max(niceness, _NICENESS))


# Few large tables at once bounds memory. Small ones have their own threads, so they never wait.
_LARGE = ThreadPoolExecutor(2, "large-table", _give_way)
_SMALL = ThreadPoolExecutor(8, "small-table", _give_way)


async def off_loop(work: Callable[[], Result], n_bytes: int) -> Result:
    """`n_bytes` is the size of what it works on."""
    pool = _LARGE if n_bytes > _MOST_SMALL_BYTES else _SMALL
    return await asyncio.get_running_loop().run_in_executor(pool, work)
