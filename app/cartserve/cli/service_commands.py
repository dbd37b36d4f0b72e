"""The commands that run the service or look after its store."""

import argparse
import gc
import os

from pydantic import ValidationError

from cartserve.errors import CannotStart
from cartserve.server.logs import capture_library_logs
from cartserve.server.settings import Settings
from cartserve.server.worker.trainer import Trainer


def run(arguments: argparse.Namespace) -> None:
    os.umask(0o077)
    capture_library_logs()
    _run(arguments, _settings())


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise CannotStart(f"CARTSERVE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None


def _run(arguments: argparse.Namespace, settings: Settings) -> None:
    trains = arguments.command == "worker" or not getattr(arguments, "no_worker", True)
    trainer = Trainer() if trains else None
    # Imported only now: the trainer warms up meanwhile.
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
