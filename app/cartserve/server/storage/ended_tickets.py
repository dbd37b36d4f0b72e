"""The tickets of browsers that have signed out, until they would have expired anyway."""

import time

import sqlalchemy as sa

from cartserve.server.storage.schema import ended_tickets


def add(connection: sa.Connection, ticket_id: str, expires_at: int) -> None:
    columns = ended_tickets.c
    is_needless = (columns.expires_at < int(time.time())) | (columns.id == ticket_id)
    connection.execute(ended_tickets.delete().where(is_needless))
    connection.execute(ended_tickets.insert().values(id=ticket_id, expires_at=expires_at))


def every(connection: sa.Connection) -> frozenset[str]:
    return frozenset(connection.scalars(sa.select(ended_tickets.c.id)))
