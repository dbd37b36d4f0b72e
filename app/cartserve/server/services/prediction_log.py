"""Append the lines of each answer to the prediction log: all of them, or none."""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO

from cartserve.errors import CannotStart, StorageUnavailable
from cartserve.server.logs import log_event

_BLOCK_BYTES = 1 << 20


class PredictionLog:
    """The file is opened for each request, so it can be renamed away at any moment."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_failing = path, False

    def check(self) -> None:
        try:
            self._path.open("ab").close()
        except OSError as error:
            raise CannotStart(
                f"CARTSERVE_PREDICTION_LOG: Cannot write {self._path}: {error.strerror}."
            ) from None

    def append(self, lines: IO[bytes], n_bytes: int) -> None:
        """Copy the first `n_bytes` of `lines`, or raise `StorageUnavailable`."""
        try:
            self._append(lines, n_bytes)
        except OSError as error:
            if not self._is_failing:
                log_event("prediction_log_failed", "error", error=error.strerror)
            self._is_failing = True
            raise StorageUnavailable(
                f"The prediction log cannot be written ({error.strerror}), and no answer is given "
                "without it."
            ) from None
        self._is_failing = False

    def _append(self, lines: IO[bytes], n_bytes: int) -> None:
        import fcntl  # Windows lacks it, and imports this module for `migrate` and `backup`.

        with self._path.open("ab", buffering=0) as log:
            fcntl.flock(log, fcntl.LOCK_EX)  # Other processes may share the file.
            size_before, n_written = os.fstat(log.fileno()).st_size, 0
            try:
                while n_written < n_bytes:
                    lines.seek(n_written)
                    n_written += log.write(lines.read(min(_BLOCK_BYTES, n_bytes - n_written)))
            except OSError:
                with suppress(OSError):  # Half a line would spoil the next one too.
                    log.truncate(size_before)
                raise
