"""Stable names for ready models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from pydantic import BaseModel, Field

from cartserve.errors import BadInput, Conflict, NotFound, quoted
from cartserve.server.services.context import Services
from cartserve.server.services.views import found, ready
from cartserve.server.storage import aliases, counters, models


class Move(BaseModel):
    model_id: str
    action: aliases.Action
    moved_at: str


class Alias(BaseModel):
    name: str
    model_id: str
    updated_at: str


class AliasWithHistory(Alias):
    history: list[Move] = Field(description="Newest first.")


class AliasList(BaseModel):
    items: list[Alias]


def list_aliases(services: Services) -> AliasList:
    with services.database.read() as connection:
        return AliasList(items=[Alias(**row) for row in aliases.every(connection)])


def get_alias(services: Services, name: str) -> AliasWithHistory:
    with services.database.read() as connection:
        return _alias(connection, name)


def point_alias(services: Services, name: str, model_name: str) -> AliasWithHistory:
    if not models.NAME_FORM.fullmatch(name) or models.ID_FORM.fullmatch(name) or name == "import":
        raise BadInput(
            "An alias has up to 64 letters, digits, dots, dashes and underscores, and starts with "
            "a letter or digit. It cannot be `import`, or look like a model's id.",
            field="name",
        )
    return _move(
        services,
        name,
        "point",
        lambda connection: ready(found(models.find(connection, model_name), model_name)).id,
    )


def roll_back_alias(services: Services, name: str) -> AliasWithHistory:
    """Undo the latest move that still stands. Each further call goes one further back."""
    return _move(services, name, "rollback", lambda connection: _earlier_model(connection, name))


def _earlier_model(connection: sa.Connection, name: str) -> str:
    standing: list[str] = []
    for move in reversed(_alias(connection, name).history):
        if move.action == "point":
            standing.append(move.model_id)
        else:
            standing.pop()
    if len(standing) < 2:
        raise Conflict(f"The alias {quoted(name)} has no earlier model.")
    if not models.existing(connection, [standing[-2]]):
        raise Conflict(f"The earlier model, {standing[-2]}, was deleted.")
    return standing[-2]


def _move(
    services: Services, name: str, action: aliases.Action, choose: Callable[[sa.Connection], str]
) -> AliasWithHistory:
    """Load the chosen model first, so that a damaged one is refused and no writer waits for it."""
    while True:
        with services.database.read() as connection:
            model_id = choose(connection)
        services.cache.load(model_id, anew=True)
        with _change(services) as connection:
            if choose(connection) != model_id:
                continue  # Another change came in between.
            if action == "rollback" or not aliases.every(connection, name=name, model_id=model_id):
                aliases.move(connection, name, model_id, action)
            return _alias(connection, name)


def delete_alias(services: Services, name: str) -> None:
    def delete() -> None:
        with _change(services) as connection:
            aliases.delete(connection, _alias(connection, name).name)

    services.database.even_if_full(delete)  # Until then, its model cannot be deleted.


@contextmanager
def _change(services: Services) -> Iterator[sa.Connection]:
    with services.database.write() as connection:
        counters.add_one(connection, "revision")  # One change at a time, deletions included.
        yield connection
    services.cache.refresh()


def _alias(connection: sa.Connection, name: str) -> AliasWithHistory:
    rows = aliases.every(connection, name=name) if models.NAME_FORM.fullmatch(name) else []
    if not rows:
        raise NotFound(f"There is no alias {quoted(name)}.")
    moves = [Move(**move) for move in reversed(aliases.history(connection, name))]
    return AliasWithHistory(**rows[0], history=moves)
