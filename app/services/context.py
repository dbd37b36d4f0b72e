"""What every use case works with."""

from collections.abc import Callable

from app.services.cache import ModelCache
from app.settings import Settings
from app.storage.database import Database
from app.storage.queue import JobQueue


class Signal:
    """Tells listeners in this process at once what other processes learn by polling."""

    def __init__(self) -> None:
        self.listeners: set[Callable[[], object]] = set()

    def send(self) -> None:
        for listener in self.listeners.copy():
            listener()


class Services:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.queue = JobQueue(database)
        self.cache = ModelCache(database, settings.cache_bytes)
        self.job_queued, self.job_ended = Signal(), Signal()
        self.stopping = False
