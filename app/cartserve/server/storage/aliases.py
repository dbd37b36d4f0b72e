"""The rows of `aliases`, and their history."""

from typing import Any, Literal

import sqlalchemy as sa

from cartserve.server.storage.schema import alias_moves, aliases, timestamp

Action = Literal["point", "rollback"]


def every(connection: sa.Connection, **equal: str) -> list[dict[str, Any]]:
    query = aliases.select().filter_by(**equal).order_by(aliases.c.name)
    return [dict(row) for row in connection.execute(query).mappings()]


def history(connection: sa.Connection, name: str) -> list[dict[str, Any]]:
    """Oldest first."""
    moves = alias_moves.c
    query = sa.select(moves.model_id, moves.action, moves.moved_at).where(moves.name == name)
    return [dict(row) for row in connection.execute(query.order_by(moves.position)).mappings()]


def move(connection: sa.Connection, name: str, model_id: str, action: Action) -> None:
    values = {"model_id": model_id, "updated_at": timestamp()}
    if not connection.execute(aliases.update().filter_by(name=name).values(values)).rowcount:
        connection.execute(aliases.insert().values(name=name, **values))
    connection.execute(
        alias_moves.insert().values(
            name=name, model_id=model_id, action=action, moved_at=values["updated_at"]
        )
    )


def delete(connection: sa.Connection, name: str) -> None:
    connection.execute(aliases.delete().filter_by(name=name))
