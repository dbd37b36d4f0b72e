"""A SQLite store's room on its disk.

Even a deletion has to be written first. So a reserve file holds some room back, and is given up
when the disk is too full for the very change that would make room.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_LEAST_RESERVE_BYTES = 160 << 10
_RESERVE_SHARE = 0.01
"""A deletion writes about a quarter of this for each byte that it frees."""
_FIRST_PAGES, _MOST_PAGES = 4, 4096
_PATIENCE_SECONDS = 0.2


class DiskSpace:
    def __init__(self, file: Path) -> None:
        self._file, self._reserve = file, Path(f"{file}.reserve")

    def can_take(self, n_bytes: int) -> bool:
        """What is written goes to the log first, and is then copied to the file."""
        self.keep_reserve(n_bytes)
        return shutil.disk_usage(self._file.parent).free > 2 * n_bytes + _LEAST_RESERVE_BYTES

    def keep_reserve(self, coming_bytes: int = 0) -> None:
        """Unless that would take the last of the room."""
        with suppress(OSError), self._reserve.open("ab") as reserve:
            stored = self._file.stat().st_size + coming_bytes
            wanted = _LEAST_RESERVE_BYTES + int(_RESERVE_SHARE * stored)
            lacking = wanted - reserve.tell()
            if lacking < -wanted / 4:
                reserve.truncate(wanted)
            elif lacking > 0 and shutil.disk_usage(self._file.parent).free > 2 * wanted:
                reserve.write(os.urandom(lacking))  # Zeros may take no room on a disk.

    def give_up_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def reclaim(self) -> bool:
        """Hand the free pages and the log back to the disk, and tell whether all went."""
        is_done = False
        # Whatever is busy now is left for the next time, so that writers never wait on this.
        with (
            suppress(sqlite3.DatabaseError),
            closing(sqlite3.connect(self._file, _PATIENCE_SECONDS, isolation_level=None)) as plain,
        ):
            is_busy = plain.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            (free_pages,), step = plain.execute("PRAGMA freelist_count").fetchone(), _FIRST_PAGES
            while free_pages > 0:  # Each step makes the room for a larger one.
                plain.executescript(f"PRAGMA incremental_vacuum({step})")
                is_busy = plain.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                free_pages, step = free_pages - step, min(step + step // 2, _MOST_PAGES)
            is_done = not is_busy
        self.keep_reserve()
        return is_done
