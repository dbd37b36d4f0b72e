"""Connections and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from cartserve.errors import CannotStart, StorageFull, StorageUnavailable
from cartserve.server.settings import Settings

_FILE_NAME = "cartserve.db"
_BUSY_MILLISECONDS = 30_000
_SQLITE_PRAGMAS = (
    f"busy_timeout={_BUSY_MILLISECONDS}",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=FAST",
    "journal_size_limit=16777216",
)
_POSTGRES_ARGUMENTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 15_000,
    # A frozen process must not hold its locks for long.
    "options": "-c idle_in_transaction_session_timeout=15000",
}
_PAGES_PER_RECLAIM = 4096


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / _FILE_NAME))
    with suppress(ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return sa.URL.create("sqlite", database=str(Path(url.database).resolve()))
    raise CannotStart("CARTSERVE_DATABASE_URL must be postgresql://... or sqlite:///FILE.")


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.engine = sa.create_engine(
            url,
            hide_parameters=True,
            pool_size=8,
            max_overflow=12,
            pool_timeout=10,
            pool_pre_ping=not self.file,
            connect_args={"isolation_level": None} if self.file else _POSTGRES_ARGUMENTS,
        )
        if self.file:
            sa.event.listen(self.engine, "connect", _set_pragmas)

    @property
    def url_with_password(self) -> str:
        return self.url.render_as_string(hide_password=False)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                if self.file:
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except sa.exc.TimeoutError:
            raise StorageUnavailable("The database is too busy. Try again shortly.") from None
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorname", getattr(error.orig, "sqlstate", None))
            if code in ("SQLITE_FULL", "53100"):
                self.reclaim()
                raise StorageFull("The database's disk is full.") from error
            if error.connection_invalidated or isinstance(error, OperationalError | InterfaceError):
                raise StorageUnavailable(
                    f"The database is unavailable ({code or 'no connection'}). Try again shortly."
                ) from error
            raise

    def reclaim(self) -> bool:
        """Hand SQLite's free pages and its log back to the disk, and tell whether all went."""
        if not self.file:
            return True  # PostgreSQL vacuums itself.
        # Whatever is busy now is left for the next time, so that writers never wait on this.
        with suppress(sqlite3.OperationalError), closing(self.connect_plainly(0.2)) as plain:
            busy = plain.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            (free_pages,) = plain.execute("PRAGMA freelist_count").fetchone()
            for _ in range(0, free_pages, _PAGES_PER_RECLAIM):
                plain.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_RECLAIM})")
                busy = plain.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            return not busy
        return False

    def connect_plainly(self, timeout: float = _BUSY_MILLISECONDS / 1000) -> sqlite3.Connection:
        assert self.file is not None
        return sqlite3.connect(self.file, timeout=timeout, isolation_level=None)


def _set_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
