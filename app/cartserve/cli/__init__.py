"""The `cartserve` command."""

import argparse
import gc
import os
import sys
from pathlib import Path

from pydantic import ValidationError

from cartserve import __version__
from cartserve.errors import CannotStart, CartserveError
from cartserve.server.logs import capture_library_logs
from cartserve.server.settings import Settings
from cartserve.server.worker.trainer import Trainer


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cartserve",
        description="Train CART decision trees and serve them over HTTP.",
        epilog="Settings come from CARTSERVE_* variables, such as CARTSERVE_DATA_DIR.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="migrate, then run the API and a worker")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--no-worker", action="store_true", help="leave training to other processes")
    commands.add_parser("worker", help="migrate, then train queued jobs")
    commands.add_parser("migrate", help="create the store, or bring it up to this version")
    backup = commands.add_parser("backup", help="copy a SQLite store, even while it is in use")
    backup.add_argument("file", type=Path)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    if sys.platform == "win32" and arguments.command in ("serve", "worker"):
        sys.exit("cartserve: The service does not run on Windows. Use `docker compose up`, or WSL.")
    os.umask(0o077)
    capture_library_logs()
    try:
        _run(arguments, _settings())
    except CartserveError as error:
        sys.exit(f"cartserve: {error.detail}")


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise CannotStart(f"CARTSERVE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None


def _run(arguments: argparse.Namespace, settings: Settings) -> None:
    trains = arguments.command == "worker" or not getattr(arguments, "no_worker", True)
    trainer = Trainer() if trains else None
    # Imported only now: `--help` answers at once, and the trainer warms up meanwhile.
    gc.disable()
    from cartserve.server import processes
    from cartserve.server.services.context import Services
    from cartserve.server.storage.backup import back_up
    from cartserve.server.storage.database import Database, database_url
    from cartserve.server.storage.migrations import migrate

    database = Database(database_url(settings))
    if arguments.command == "backup":
        back_up(database, arguments.file)
    elif arguments.command == "serve":
        listener = processes.listen(arguments.host, arguments.port, settings)
        migrate(database)
        processes.serve(Services(settings, database), listener, trainer)
    else:
        migrate(database)
        if trainer:
            processes.work(Services(settings, database), trainer)
