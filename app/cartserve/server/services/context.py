"""What every use case works with."""

from collections.abc import Callable

from cartserve.server.pool.pool import TaskPool
from cartserve.server.services.cache import ModelCache
from cartserve.server.services.counting import ServedCounter
from cartserve.server.services.keeping import AnswerKeeper
from cartserve.server.services.prediction_log import PredictionLog
from cartserve.server.services.sign_outs import SignOuts
from cartserve.server.services.waiting import Waiters
from cartserve.server.settings import Settings
from cartserve.server.storage.database import Database
from cartserve.server.storage.queue import JobQueue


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
        self.cache = ModelCache(database, settings.cache_bytes, settings)
        self.counter = ServedCounter(database)
        self.keeper = AnswerKeeper(database, settings.key_days)
        log_path = settings.prediction_log
        self.prediction_log = None if log_path is None else PredictionLog(log_path)
        self.sign_outs = SignOuts(database)
        self.pool = TaskPool(settings)
        self.job_queued, self.job_ended = Signal(), Signal()
        self.waiters = Waiters(database)
        self.job_ended.listeners.add(self.waiters.wake)
