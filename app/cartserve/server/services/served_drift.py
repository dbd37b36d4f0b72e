"""How far the rows that a model has answered have moved from its training rows."""

from datetime import UTC, date, datetime, timedelta
from functools import reduce

import sqlalchemy as sa

from cartserve.audit.bin_counts import BinCounts, training_bins
from cartserve.audit.drift import Drift, drift_of, no_drift, not_compared
from cartserve.server.schemas.scoring import ServedDay, ServedDrift
from cartserve.server.services.context import Services
from cartserve.server.services.counting import STORED_COUNTS
from cartserve.server.storage import aliases, served_counts
from cartserve.server.tasks.loaded_models import LoadedModel

RECENT_DAYS = 7
_UNUSED = "The model does not use it, so it is not counted. Send a table to compare it."


def served_drift(services: Services, loaded: LoadedModel, since: date) -> ServedDrift:
    training_bins(loaded.model)  # Without them nothing is counted, which is not "no rows".
    with services.database.read() as connection:
        days = _counts_by_day(connection, loaded.id, since)
    drift = _drift_over(days)
    if drift.rows:
        counted = {each.name for each in drift.features}
        unused = (each.name for each in loaded.model.schema.features if each.name not in counted)
        drift.warnings = [not_compared(name, _UNUSED) for name in unused]
    served_days = [ServedDay(day=day, rows=counts.n_rows) for day, counts in days.items()]
    return ServedDrift(model_id=loaded.id, days=served_days, **dict(drift))


def recent_drift_by_alias(services: Services) -> dict[str, Drift]:
    """Over today and the days before it, `RECENT_DAYS` in all."""
    since = datetime.now(UTC).date() - timedelta(RECENT_DAYS - 1)
    with services.database.read() as connection:
        by_alias = {
            alias["name"]: _counts_by_day(connection, alias["model_id"], since)
            for alias in aliases.every(connection)
        }
    return {name: _drift_over(days) for name, days in by_alias.items()}


def _counts_by_day(connection: sa.Connection, model_id: str, since: date) -> dict[date, BinCounts]:
    stored = served_counts.by_day(connection, model_id, since)
    return {day: STORED_COUNTS.validate_json(text) for day, text in stored.items()}


def _drift_over(days: dict[date, BinCounts]) -> Drift:
    return drift_of(reduce(BinCounts.plus, days.values()), {}, []) if days else no_drift()
