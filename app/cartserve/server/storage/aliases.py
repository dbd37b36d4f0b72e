"""The rows of `aliases`, and their history."""

import json
from typing import Any, Literal

import sqlalchemy as sa

from cartserve.server.storage.schema import alias_moves, aliases, timestamp

Action = Literal["point", "rollback"]


def every(connection: sa.Connection, **equal: str) -> list[dict[str, Any]]:
    query = aliases.select().filter_by(**equal).order_by(aliases.c.name)
    return [dict(row) for row in connection.execute(query).mappings()]


def history(connection: sa.Connection, name: str) -> list[dict[str, Any]]:
    """Oldest first."""
    query = alias_moves.select().filter_by(name=name).order_by(alias_moves.c.position)
    return [
        dict(row, comment=json.loads(row["comment"] or "null"))
        for row in connection.execute(query).mappings()
    ]


def ever_pointed_at(connection: sa.Connection, model_id: str) -> list[str]:
    """The names of the aliases that have this model in their history."""
    query = sa.select(alias_moves.c.name).filter_by(model_id=model_id).distinct()
    return sorted(connection.scalars(query))


def move(
    connection: sa.Connection, name: str, model_id: str, action: Action, comment: str | None
) -> None:
    """The comment is kept as JSON in plain ASCII, which a database of any encoding can hold."""
    values = {"model_id": model_id, "updated_at": timestamp()}
    if not connection.execute(aliases.update().filter_by(name=name).values(values)).rowcount:
        connection.execute(aliases.insert().values(name=name, **values))
    connection.execute(
        alias_moves.insert().values(
            name=name,
            model_id=model_id,
            action=action,
            moved_at=values["updated_at"],
            comment=comment and json.dumps(comment),
        )
    )


def delete(connection: sa.Connection, name: str) -> None:
    connection.execute(aliases.delete().filter_by(name=name))
