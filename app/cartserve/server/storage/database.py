"""Connections and transactions."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from cartserve.errors import CannotStart, StorageFull, StorageUnavailable
from cartserve.server.settings import Settings
from cartserve.server.storage.disk_space import DiskSpace

_FILE_NAME = "cartserve.db"
_BUSY_MILLISECONDS = 30_000
_LOG_PAGES = 1000
_SQLITE_PRAGMAS = (
    f"busy_timeout={_BUSY_MILLISECONDS}",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=FAST",
    "journal_size_limit=16777216",
)
_FULL = "The database's disk is full. Delete a model, or make room on the disk."
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")
_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_LONG_SILENCE, _REFUSING_SECONDS = 2.5, 0.25

Outcome = TypeVar("Outcome")


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / _FILE_NAME))
    with suppress(ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            query = {"client_encoding": "utf8", **url.query}
            return url.set(drivername="postgresql+psycopg", query=query)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return sa.URL.create("sqlite", database=str(Path(url.database).resolve()))
    raise CannotStart("CARTSERVE_DATABASE_URL must be postgresql://... or sqlite:///FILE.")


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._disk = DiskSpace(self.file) if self.file else None
        self._refuses_until = 0.0
        pool = {"hide_parameters": True, "pool_size": 8, "max_overflow": 12, "pool_timeout": 5}
        if self.file:
            self.engine = sa.create_engine(url, connect_args={"isolation_level": None}, **pool)
            sa.event.listen(self.engine, "connect", _set_pragmas)
            self._begin_reading, self._begin_writing = "BEGIN", "BEGIN IMMEDIATE"
        else:
            from cartserve.server.storage import postgres  # The driver is slow to import.

            arguments = {
                name: each for name, each in postgres.ARGUMENTS.items() if name not in url.query
            }
            self.engine = sa.create_engine(url, connect_args=arguments, pool_pre_ping=True, **pool)
            postgres.limit_waiting(self.engine)
            self._begin_reading = self._begin_writing = postgres.BEGIN

    @property
    def url_with_password(self) -> str:
        return self.url.render_as_string(hide_password=False)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(self._begin_reading)

    def write(
        self, n_bytes: int = 0, defers_copy: bool = False
    ) -> AbstractContextManager[sa.Connection]:
        """Give `n_bytes` for a job or a model, so that it cannot take the last of a disk.

        With `defers_copy`, SQLite leaves it in its log, where it is safe, until the next write.
        """
        if n_bytes and self._disk and not self._disk.can_take(n_bytes):
            raise StorageFull(_FULL)
        return self._transaction(self._begin_writing, defers_copy)

    def check(self) -> None:
        with self.read() as connection:
            sa.inspect(connection).has_table("models")

    def even_if_full(self, change: Callable[[], Outcome]) -> Outcome:
        """For a change that makes room, or without which none can be made."""
        try:
            return change()
        except StorageFull:
            if self._disk is None:
                raise
            self._disk.give_up_reserve()
        return change()

    def reclaim(self) -> bool:
        """Hand free room back to the disk, and tell whether all went. PostgreSQL vacuums itself."""
        return self._disk is None or self._disk.reclaim()

    @contextmanager
    def _transaction(self, begin: str, defers_copy: bool = False) -> Iterator[sa.Connection]:
        try:
            with self._connect() as connection, connection.begin():
                if self.file and begin == self._begin_writing:
                    pages = 0 if defers_copy else _LOG_PAGES
                    connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint={pages}")
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.TimeoutError:
            raise StorageUnavailable("The database is too busy. Try again shortly.") from None
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorname", getattr(error.orig, "sqlstate", None))
            if code in _NO_ROOM:
                self.reclaim()
                raise StorageFull(_FULL) from error
            if code in _CORRUPT:
                raise StorageUnavailable("The database is damaged. Restore a backup.") from error
            if error.connection_invalidated or isinstance(error, OperationalError | InterfaceError):
                raise _unavailable(code or "no connection") from error
            raise

    def _connect(self) -> sa.Connection:
        """Those who queued up behind a silent database are refused together, not one by one."""
        if (started := monotonic()) < self._refuses_until:
            raise _unavailable("no answer")
        try:
            return self.engine.connect()
        except DBAPIError:
            if monotonic() - started > _LONG_SILENCE:
                self._refuses_until = monotonic() + _REFUSING_SECONDS
            raise

    def connect_plainly(self) -> sqlite3.Connection:
        assert self.file is not None
        return sqlite3.connect(self.file, _BUSY_MILLISECONDS / 1000, isolation_level=None)


def _unavailable(cause: str) -> StorageUnavailable:
    return StorageUnavailable(f"The database is unavailable ({cause}). Try again shortly.")


def _set_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
