"""Loaded models, kept in memory so that a prediction never waits on the database."""

from collections import OrderedDict
from io import BytesIO
from threading import Lock

import sqlalchemy as sa

from cartserve.data.limits import Limits
from cartserve.server.services.views import found, ready
from cartserve.server.storage import aliases, blobs, counters, models
from cartserve.server.storage.database import Database
from cartserve.server.tasks.loaded_models import LoadedModel


class ModelCache:
    def __init__(self, database: Database, most_bytes: int, limits: Limits) -> None:
        self._database, self._most_bytes, self._limits = database, most_bytes, limits
        self._models: OrderedDict[str, LoadedModel] = OrderedDict()
        self._aliases: dict[str, str] = {}
        self._revision = -1
        self._lock, self._loading, self._refreshing = Lock(), Lock(), Lock()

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

    def get(self, name: str) -> LoadedModel:
        while (loaded := self.peek(name)) is None:
            with self._database.read() as connection:
                revision = counters.read_all(connection)["revision"]
                row = ready(found(models.find(connection, name), name))
            with self._loading, self._database.read() as connection:
                loaded = self.peek(row.id) or self.read_anew(connection, row.id)
                if loaded is not None:  # Otherwise it was deleted meanwhile; an alias has moved.
                    self._keep(loaded, revision)
                    return loaded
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

    def read_anew(self, connection: sa.Connection, model_id: str) -> LoadedModel | None:
        """From the store, whatever is cached. None if the model has been deleted."""
        blobs.copy_out(connection, model_id, "model", stored := BytesIO())
        if not models.existing(connection, [model_id]):
            return None
        return LoadedModel.read(model_id, stored.getvalue(), self._limits)

    def _keep(self, loaded: LoadedModel, revision: int) -> None:
        with self._lock:
            if self._revision > revision:
                return  # It may have been deleted since it was read.
            self._models[loaded.id] = loaded
            excess = sum(held.n_bytes for held in self._models.values()) - self._most_bytes
            while excess > 0 and len(self._models) > 1:
                excess -= self._models.popitem(last=False)[1].n_bytes
