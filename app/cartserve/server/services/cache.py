"""Loaded models, kept in memory so that a prediction never waits on the database."""

from collections import OrderedDict
from contextlib import nullcontext
from io import BytesIO
from threading import Lock, Semaphore
from weakref import WeakValueDictionary

from cartserve.data.limits import MEBIBYTE, Limits
from cartserve.server.services.views import found, ready
from cartserve.server.storage import aliases, blobs, counters, models
from cartserve.server.storage.database import Database
from cartserve.server.tasks.loaded_models import LoadedModel

_LARGE_BYTES = 4 * MEBIBYTE


class ModelCache:
    """A model is loaded once, however many ask for it. Small ones never wait for another."""

    def __init__(self, database: Database, most_bytes: int, limits: Limits) -> None:
        self._database, self._most_bytes, self._limits = database, most_bytes, limits
        self._models: OrderedDict[str, LoadedModel] = OrderedDict()
        self._in_use: WeakValueDictionary[str, LoadedModel] = WeakValueDictionary()
        """Those too that the cache has let go of, but that some request still holds."""
        self._loading: WeakValueDictionary[str, Semaphore] = WeakValueDictionary()
        self._aliases: dict[str, str] = {}
        self._revision = -1
        self._lock, self._refreshing, self._loading_large = Lock(), Lock(), Lock()

    @property
    def n_bytes(self) -> int:
        with self._lock:
            return sum(loaded.n_bytes for loaded in self._models.values())

    def peek(self, name: str) -> LoadedModel | None:
        """By id or alias, without blocking."""
        with self._lock:
            loaded = self._models.get(self._aliases.get(name, name))
            if loaded is not None:
                self._models.move_to_end(loaded.id)
        return loaded

    def id_of(self, name: str) -> str:
        """Find a ready model by id or alias, without loading it."""
        with self._database.read() as connection:
            return ready(found(models.find(connection, name), name)).id

    def get(self, name: str) -> LoadedModel:
        loaded = self.peek(name)
        while loaded is None:  # It may be deleted before it is read, once its alias has moved.
            loaded = self.load(self.id_of(name))
        return loaded

    def load(self, model_id: str, anew: bool = False) -> LoadedModel | None:
        """Give None if it has been deleted. With `anew`, the store is read whatever is cached."""
        with self._lock:
            turn = self._loading.setdefault(model_id, Semaphore())
        with turn:
            with self._database.read() as connection:
                revision = counters.read_all(connection)["revision"]
                if not models.existing(connection, [model_id]):
                    return None
                is_large = blobs.size(connection, model_id, "model") > _LARGE_BYTES
            if (loaded := self._in_use.get(model_id)) is None or anew:
                # Loading takes several times a model's size for a moment.
                with self._loading_large if is_large else nullcontext():
                    fresh = self._read(model_id)
                loaded = fresh and (loaded or fresh)
            if loaded is not None and (
                is_large or not anew
            ):  # A small one is read again in no time.
                self._keep(loaded, revision)
            return loaded

    def refresh(self) -> None:
        """Follow deletions and alias moves, whichever process made them."""
        with self._refreshing, self._database.read() as connection:
            revision = counters.read_all(connection)["revision"]
            if revision == self._revision:
                return
            with self._lock:
                self._revision, held = revision, set(self._models)
            try:
                pointers = {row["name"]: row["model_id"] for row in aliases.every(connection)}
                gone = held - models.existing(connection, held)
            except BaseException:
                self._revision = -1
                raise
            with self._lock:
                self._aliases = pointers
                for model_id in gone:
                    self._models.pop(model_id, None)

    def _read(self, model_id: str) -> LoadedModel | None:
        with self._database.read() as connection:
            blobs.copy_out(connection, model_id, "model", stored := BytesIO())
            if not models.existing(connection, [model_id]):
                return None
        return LoadedModel.read(model_id, stored, self._limits)

    def _keep(self, loaded: LoadedModel, revision: int) -> None:
        with self._lock:
            self._in_use[loaded.id] = loaded
            if self._revision > revision:
                return  # It may have been deleted since it was read.
            self._models[loaded.id] = loaded
            excess = sum(held.n_bytes for held in self._models.values()) - self._most_bytes
            while excess > 0 and len(self._models) > 1:
                excess -= self._models.popitem(last=False)[1].n_bytes
