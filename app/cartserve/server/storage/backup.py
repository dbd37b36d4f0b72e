"""Copy a live SQLite store."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from cartserve.errors import CannotStart
from cartserve.server.storage.database import Database


def back_up(database: Database, target: Path) -> None:
    """One consistent snapshot, which appears under its name only when it is whole."""
    if database.file is None:
        raise CannotStart("`backup` copies a SQLite store. For PostgreSQL, use pg_dump.")
    if not database.file.exists():
        raise CannotStart(f"There is no store at {database.file}. Set CARTSERVE_DATA_DIR.")
    if target.exists():
        raise CannotStart(f"{target} exists already. Choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with TemporaryDirectory(dir=target.parent) as folder:
            copy = Path(folder, "copy")
            with closing(database.connect_plainly()) as plain:
                plain.execute("VACUUM INTO ?", [str(copy)])
            copy.chmod(0o600)
            copy.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(f"Cannot write {target}: {error}.") from None
