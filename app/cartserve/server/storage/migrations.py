"""Create a store, or bring it up to this version."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from dbos import error as dbos_errors
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

import cartserve
from cartserve.errors import CannotStart, StorageUnavailable
from cartserve.server.storage import first_stores
from cartserve.server.storage.database import Database
from cartserve.server.storage.queue import queue_schema
from cartserve.server.storage.schema import VERSION_TABLE, metadata

_ADVISORY_LOCK = int.from_bytes(b"cartserv")


def migrate(database: Database) -> None:
    """Safe to run from several processes at once."""
    try:
        if database.file is None:
            _upgrade(database)
        else:
            _make_private(database.file)
            with FileLock(f"{database.file}.migrate.lock", mode=0o600):
                database.even_if_full(database.check)
                with closing(database.connect_plainly()) as plain:
                    # The file keeps both settings, and the first works only before any table.
                    if not plain.execute("PRAGMA page_count").fetchone()[0]:
                        plain.execute("PRAGMA auto_vacuum=INCREMENTAL")
                    plain.execute("PRAGMA journal_mode=WAL")
                _upgrade(database)
    except (
        OSError,
        sqlite3.Error,
        SQLAlchemyError,
        StorageUnavailable,
        dbos_errors.DBOSException,
    ) as error:
        place = database.file or database.url.set(query={}).render_as_string(hide_password=True)
        raise CannotStart(f"Cannot open the store at {place}: {_reason(error)}") from None


def _reason(error: BaseException) -> str:
    """The driver's own words, which a request's error leaves out."""
    cause = error.__cause__ if isinstance(error, StorageUnavailable) else error
    return " ".join(str(getattr(cause, "orig", cause) or error).split())


def _make_private(file: Path) -> None:
    folder = file.parent
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    ours = all(path.name.startswith((file.name, "lost+found")) for path in folder.iterdir())
    # A folder that holds other things, such as a home folder, is not ours to close.
    if ours and folder.stat().st_uid == os.getuid():
        folder.chmod(0o700)
    if not file.exists():
        file.touch(mode=0o600)


def _upgrade(database: Database) -> None:
    with database.write() as connection:
        if database.file is None:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        config = _alembic_config(connection)
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            if first_stores.take_over(connection, database.url):
                command.stamp(config, first_stores.REVISION)
            elif database.file is None:
                _avoid_taken_names(connection)
        _check_revision(connection, config)
        command.upgrade(config, "head")
    DBOS.migrate(database.url_with_password, schema=queue_schema(database))


def _alembic_config(connection: sa.Connection) -> Config:
    package = Path(cartserve.__file__).parent
    scripts = package / "_migrations"
    if not scripts.is_dir():  # A checkout keeps them at its top level.
        scripts = package.parents[1] / "alembic"
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def _avoid_taken_names(connection: sa.Connection) -> None:
    from cartserve.server.storage.postgres import SPARE_SCHEMA

    home, spare = connection.exec_driver_sql(f"SELECT current_schema(), {SPARE_SCHEMA}").one()
    inspector = sa.inspect(connection)
    if home is not None and any(inspector.has_table(name, home) for name in metadata.tables):
        connection.exec_driver_sql(f"CREATE SCHEMA {spare}")


def _check_revision(connection: sa.Connection, config: Config) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if (found := context.get_current_revision()) is not None and found not in known:
        raise CannotStart(
            f"The store has schema {found}, which a newer version of cartserve wrote. This "
            f"version knows up to {max(known)}. Upgrade cartserve, or restore a backup."
        )
