"""How far the rows that a model has answered have moved from its training rows."""

import threading
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from time import monotonic
from typing import NamedTuple

from cartserve.audit.bin_counts import BinCounts, training_bins
from cartserve.audit.drift import Drift, drift_of, no_drift, not_compared
from cartserve.server.schemas.scoring import ServedDay, ServedDrift
from cartserve.server.services.context import Services
from cartserve.server.services.counting import STORED_COUNTS
from cartserve.server.storage import aliases, served_counts
from cartserve.server.tasks.loaded_models import LoadedModel

RECENT_DAYS = 7
_SECONDS_FOR_UPDATES = 0.25
_UNUSED = "The model does not use it, so it is not counted. Send a table to compare it."


def served_drift(services: Services, loaded: LoadedModel, since: date) -> ServedDrift:
    training_bins(loaded.model)  # Without them nothing is counted, which is not "no rows".
    with services.database.read() as connection:
        days = _parsed(served_counts.by_day(connection, loaded.id, since))
    drift = _drift_over(days)
    if drift.rows:
        counted = {each.name for each in drift.features}
        unused = (each.name for each in loaded.model.schema.features if each.name not in counted)
        drift.warnings = [not_compared(name, _UNUSED) for name in unused]
    served_days = [ServedDay(day=day, rows=counts.n_rows) for day, counts in days.items()]
    return ServedDrift(model_id=loaded.id, days=served_days, **dict(drift))


class _Known(NamedTuple):
    digest: int
    """Of the stored counts that the drift was worked out from."""
    drift: Drift


class RecentDrift:
    """The drift of each aliased model over today and the days before it, `RECENT_DAYS` in all.

    It is worked out again only for counts that have changed. Where many have, they take turns.
    """

    def __init__(self, services: Services) -> None:
        self._services, self._lock = services, threading.Lock()
        self._known: dict[str, _Known] = {}
        """By model, with the one that was worked out longest ago first."""

    def by_alias(self) -> dict[str, Drift]:
        since = datetime.now(UTC).date() - timedelta(RECENT_DAYS - 1)
        with self._services.database.read() as connection:
            models = {each["name"]: each["model_id"] for each in aliases.every(connection)}
            stored = served_counts.of_aliased_models(connection, since)
        with self._lock:
            self._update({model_id: stored.get(model_id, {}) for model_id in models.values()})
            return {name: self._known[model_id].drift for name, model_id in models.items()}

    def _update(self, stored: dict[str, dict[date, str]]) -> None:
        self._known = {key: known for key, known in self._known.items() if key in stored}
        deadline = monotonic() + _SECONDS_FOR_UPDATES
        for model_id in [*self._known, *(stored.keys() - self._known.keys())]:
            digest, known = hash(tuple(stored[model_id].items())), self._known.get(model_id)
            if known is None or (known.digest != digest and monotonic() < deadline):
                self._known.pop(model_id, None)
                self._known[model_id] = _Known(digest, _drift_over(_parsed(stored[model_id])))


def _parsed(stored: dict[date, str]) -> dict[date, BinCounts]:
    return {day: STORED_COUNTS.validate_json(text) for day, text in stored.items()}


def _drift_over(days: dict[date, BinCounts]) -> Drift:
    return drift_of(reduce(BinCounts.plus, days.values()), {}, []) if days else no_drift()
