"""Counts that all processes share. `revision` rises when a cached answer may have gone stale."""

from typing import Literal

import sqlalchemy as sa

from cartserve.server.storage.schema import counters

Counter = Literal["revision", "accepted", "ready", "failed", "cancelled"]


def add_one(connection: sa.Connection, name: Counter) -> None:
    """Also holds off, until the commit, any other transaction that adds to the same counter."""
    connection.execute(
        counters.update().where(counters.c.name == name).values(value=counters.c.value + 1)
    )


def read_all(connection: sa.Connection) -> dict[str, int]:
    return {row.name: row.value for row in connection.execute(counters.select())}
