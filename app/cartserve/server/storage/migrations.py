"""Create a store, or bring it up to this version."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from filelock import FileLock

import cartserve
from cartserve.errors import CannotStart
from cartserve.server.storage.database import Database

_ADVISORY_LOCK = int.from_bytes(b"cartserv")


def migrate(database: Database) -> None:
    """Safe to run from several processes at once."""
    if database.file is None:
        _upgrade(database)
        return
    try:
        _make_private(database.file)
        with FileLock(f"{database.file}.migrate.lock", mode=0o600):
            with closing(database.connect_plainly()) as plain:
                # The file keeps both settings, and the first works only before any table.
                plain.execute("PRAGMA auto_vacuum=INCREMENTAL")
                plain.execute("PRAGMA journal_mode=WAL")
            _upgrade(database)
    except (OSError, sqlite3.DatabaseError) as error:
        raise CannotStart(f"Cannot open the store at {database.file}: {error}.") from None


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
    package = Path(cartserve.__file__).parent
    scripts = package / "_migrations"
    if not scripts.is_dir():  # A checkout keeps them at its top level.
        scripts = package.parents[1] / "alembic"
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.write() as connection:
        if database.file is None:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in known:
            raise CannotStart(
                f"The store has schema {found}, which a newer version of cartserve wrote. This "
                f"version knows up to {max(known)}. Upgrade cartserve, or restore a backup."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    DBOS.migrate(database.url_with_password)
