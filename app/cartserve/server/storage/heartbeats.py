"""Which workers are alive, by PostgreSQL's clock, since their own clocks may differ."""

import sqlalchemy as sa

from cartserve.server.storage.schema import workers

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def beat(connection: sa.Connection, worker_id: str, patience: float) -> set[str]:
    """Mark this worker alive, forget the silent ones, and return those that remain."""
    mine = workers.update().where(workers.c.id == worker_id).values(seen_at=_NOW)
    if not connection.execute(mine).rowcount:
        connection.execute(workers.insert().values(id=worker_id, seen_at=_NOW))
    recent = workers.c.seen_at > _NOW - patience
    silent = sa.select(workers.c.id).where(~recent).with_for_update(skip_locked=True)
    connection.execute(workers.delete().where(workers.c.id.in_(silent)))
    return set(connection.scalars(sa.select(workers.c.id).where(recent)))


def forget(connection: sa.Connection, worker_id: str) -> None:
    connection.execute(workers.delete().where(workers.c.id == worker_id))
