"""Append the lines of each answer to the prediction log: all of them, or none."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from time import monotonic
from typing import IO

from cartserve.errors import CannotStart, StorageUnavailable
from cartserve.server.logs import log_event

_BLOCK_BYTES = 1 << 20
_STALLED_SECONDS = 3
"""Less than a stopping service waits for its requests."""


class PredictionLog:
    """The file is opened for each request, so it can be renamed away at any moment.

    It has a thread of its own, so that a frozen log and a frozen database never hold each other up.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._is_failing = path, False
        self._thread = ThreadPoolExecutor(1, "prediction-log")
        self._waiting_since: float | None = None
        """When the thread last got on with its work. It is None while it has none."""

    def check(self) -> None:
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise CannotStart(
                f"CARTSERVE_PREDICTION_LOG: Cannot write {self._path}: {error.strerror}."
            ) from None

    async def check_readiness(self) -> None:
        await self.append(BytesIO(), 0)

    async def append(self, lines: IO[bytes], n_bytes: int) -> None:
        """Copy the first `n_bytes` of `lines`, or raise `StorageUnavailable`."""
        try:
            await self._append(lines, n_bytes)
        except OSError as error:
            if not self._is_failing:
                log_event("prediction_log_failed", "error", error=error.strerror)
            self._is_failing = True
            raise StorageUnavailable(
                f"The prediction log cannot be written ({error.strerror}), and no answer is given "
                "without it."
            ) from None
        self._is_failing = False

    async def _append(self, lines: IO[bytes], n_bytes: int) -> None:
        patience, is_given_up = self._patience(), threading.Event()
        loop = asyncio.get_running_loop()
        writing = loop.run_in_executor(self._thread, self._work, lines, n_bytes, is_given_up)
        try:
            while (await asyncio.wait([writing], timeout=patience))[1]:
                patience = self._patience()
            writing.result()
        finally:
            if writing.cancel():
                is_given_up.set()

    def _patience(self) -> float:
        """Give the seconds until the log counts as stalled, or raise if it does."""
        since = self._waiting_since
        if (left := _STALLED_SECONDS - (0 if since is None else monotonic() - since)) <= 0:
            raise TimeoutError(0, f"it has stalled for over {_STALLED_SECONDS} seconds")
        return left

    def _work(self, lines: IO[bytes], n_bytes: int, is_given_up: threading.Event) -> None:
        import fcntl  # Windows lacks it, and imports this module for `migrate` and `backup`.

        self._waiting_since = monotonic()
        try:
            with self._path.open("ab", buffering=0) as log:
                fcntl.flock(log, fcntl.LOCK_EX)  # Other processes may share the file.
                self._write(log, lines, n_bytes, is_given_up)
        finally:
            self._waiting_since = None

    def _write(
        self, log: IO[bytes], lines: IO[bytes], n_bytes: int, is_given_up: threading.Event
    ) -> None:
        size_before, n_written = _drop_stump(log), 0
        try:
            while n_written < n_bytes and not is_given_up.is_set():
                self._waiting_since = monotonic()
                lines.seek(n_written)
                n_written += log.write(lines.read(min(_BLOCK_BYTES, n_bytes - n_written)))
        finally:
            if n_written < n_bytes or is_given_up.is_set():
                with suppress(OSError):
                    log.truncate(size_before)


def _drop_stump(log: IO[bytes]) -> int:
    """Cut off half a line, which a process left when it was killed. Give the size that is left."""
    if not (size := os.fstat(log.fileno()).st_size):
        return 0
    end, step = size, 1
    # It may have been renamed away just now, or be closed to readers.
    with suppress(FileNotFoundError, PermissionError), open(log.name, "rb", buffering=0) as same:
        while end and os.path.sameopenfile(same.fileno(), log.fileno()):
            start = max(0, end - step)
            if (found := os.pread(same.fileno(), end - start, start).rfind(b"\n")) >= 0:
                end = start + found + 1
                break
            end, step = start, _BLOCK_BYTES
    if end < size:
        log.truncate(end)
    return end
