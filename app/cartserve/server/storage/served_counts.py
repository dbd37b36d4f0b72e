"""The counts of the rows that a model answered, as a JSON text for each day."""

from collections import defaultdict
from datetime import date

import sqlalchemy as sa

from cartserve.server.storage.schema import aliases, served_counts


def by_day(connection: sa.Connection, model_id: str, since: date) -> dict[date, str]:
    """Oldest first."""
    columns = served_counts.c
    query = sa.select(columns.day, columns.counts).order_by(columns.day)
    query = query.where(columns.model_id == model_id, columns.day >= since.isoformat())
    return {date.fromisoformat(row.day): row.counts for row in connection.execute(query)}


def of_aliased_models(connection: sa.Connection, since: date) -> dict[str, dict[date, str]]:
    """By model, and then by day."""
    columns, found = served_counts.c, defaultdict[str, dict[date, str]](dict)
    is_aliased = columns.model_id.in_(sa.select(aliases.c.model_id))
    query = served_counts.select().where(is_aliased, columns.day >= since.isoformat())
    for row in connection.execute(query.order_by(columns.day)):
        found[row.model_id][date.fromisoformat(row.day)] = row.counts
    return found


def put(connection: sa.Connection, model_id: str, day: date, counts: str) -> None:
    key = {"model_id": model_id, "day": day.isoformat()}
    if not connection.execute(
        served_counts.update().filter_by(**key).values(counts=counts)
    ).rowcount:
        connection.execute(served_counts.insert().values(**key, counts=counts))
