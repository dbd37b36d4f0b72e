"""Stable names for ready models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest

import sqlalchemy as sa
from pydantic import BaseModel, Field

from cartserve.errors import Conflict, NotFound, quoted
from cartserve.model.names import NAME_FORM, check_alias_name
from cartserve.reports.live import Release
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.server.schemas.about import AliasTarget
from cartserve.server.services.context import Services
from cartserve.server.services.views import found, ready, view_of
from cartserve.server.storage import aliases, counters, models

NOTHING = "none"
"""What to `expect` of an alias that is to be new."""


class Move(BaseModel):
    model_id: str
    action: aliases.Action
    moved_at: str
    comment: str | None = None


class Alias(BaseModel):
    name: str
    model_id: str
    updated_at: str


class AliasWithHistory(Alias):
    previous_model_id: str | None = Field(description="What a rollback would point it at.")
    history: list[Move] = Field(description="Newest first.")
    warnings: list[ReportedWarning] = Field(description="About its latest move.")


class AliasList(BaseModel):
    items: list[Alias]


def list_aliases(services: Services) -> AliasList:
    with services.database.read() as connection:
        return AliasList(items=[Alias(**row) for row in aliases.every(connection)])


def get_alias(services: Services, name: str) -> AliasWithHistory:
    with services.database.read() as connection:
        return _alias(connection, name)


def releases_of(connection: sa.Connection, model_id: str) -> list[Release]:
    """The times for which an alias pointed at this model, oldest first."""
    releases = []
    for name in aliases.ever_pointed_at(connection, model_id):
        moves = [Move(**move) for move in aliases.history(connection, name)]
        for move, following in zip_longest(moves, moves[1:]):
            if move.model_id == model_id:
                has_left = following is not None and following.model_id != model_id
                releases.append(
                    Release(
                        alias=name,
                        since=move.moved_at,
                        until=following and following.moved_at,
                        is_rollback=move.action == "rollback",
                        comment=move.comment,
                        closing_comment=following.comment if has_left else None,
                    )
                )
    return sorted(releases, key=lambda each: each.since)


def point_alias(
    services: Services, name: str, target: AliasTarget, expect: str | None = None
) -> AliasWithHistory:
    check_alias_name(name)

    def choose(connection: sa.Connection) -> str:
        _check_expected(connection, name, expect)
        return ready(found(models.find(connection, target.model_id), target.model_id)).id

    return _move(services, name, "point", choose, target.comment)


def roll_back_alias(
    services: Services, name: str, expect: str | None, to: str | None, comment: str | None
) -> AliasWithHistory:
    """Undo the latest move that still stands. Each further call goes one further back."""

    def choose(connection: sa.Connection) -> str:
        previous = _alias(connection, name).previous_model_id
        _check_expected(connection, name, expect)
        if previous is None:
            raise Conflict(f"The alias {quoted(name)} has no earlier model that still exists.")
        if to not in (None, previous):
            raise Conflict(
                f"The alias {quoted(name)} would go back to {previous}, not {quoted(to)}.",
                field="to",
            )
        return previous

    return _move(services, name, "rollback", choose, comment)


def _check_expected(connection: sa.Connection, name: str, expect: str | None) -> None:
    rows = aliases.every(connection, name=name)
    current = rows[0]["model_id"] if rows else NOTHING
    if expect not in (None, current):
        state = f"points at {current}" if rows else "does not exist"
        raise Conflict(
            f"The alias {quoted(name)} {state}, but {quoted(expect)} was expected. "
            "Nothing was changed.",
            field="expect",
        )


def _previous_model(connection: sa.Connection, newest_first: list[Move]) -> str | None:
    """The latest other model that was not rolled back. One that was deleted is passed over."""
    standing: list[str] = []
    for move in reversed(newest_first):
        if move.action == "point":
            standing.append(move.model_id)
        else:
            standing.pop()
            while standing[-1] != move.model_id:
                standing.pop()
    others = (model_id for model_id in reversed(standing) if model_id != standing[-1])
    return next((each for each in others if models.existing(connection, [each])), None)


def _move(
    services: Services,
    name: str,
    action: aliases.Action,
    choose: Callable[[sa.Connection], str],
    comment: str | None,
) -> AliasWithHistory:
    """Load the chosen model first, so that a damaged one is refused and no writer waits for it."""
    while True:
        with services.database.read() as connection:
            model_id = choose(connection)
        services.cache.load(model_id, anew=True)
        with _change(services) as connection:
            if choose(connection) != model_id:
                continue  # Another change came in between.
            if action == "rollback" or not _stands(connection, name, model_id, comment):
                aliases.move(connection, name, model_id, action, comment or None)
            return _alias(connection, name)


def _stands(connection: sa.Connection, name: str, model_id: str, comment: str | None) -> bool:
    """Whether the alias is there already, and the move has nothing new to say."""
    latest = aliases.history(connection, name)[-1:]
    return any(
        move["model_id"] == model_id and (not comment or comment == move["comment"])
        for move in latest
    )


def delete_alias(services: Services, name: str, expect: str | None) -> None:
    def delete() -> None:
        with _change(services) as connection:
            _alias(connection, name)
            _check_expected(connection, name, expect)
            aliases.delete(connection, name)

    services.database.even_if_full(delete)  # Until then, its model cannot be deleted.


@contextmanager
def _change(services: Services) -> Iterator[sa.Connection]:
    with services.database.write() as connection:
        counters.add_one(connection, "revision")  # One change at a time, deletions included.
        yield connection
    services.cache.refresh()


def _alias(connection: sa.Connection, name: str) -> AliasWithHistory:
    rows = aliases.every(connection, name=name) if NAME_FORM.fullmatch(name) else []
    if not rows:
        raise NotFound(f"There is no alias {quoted(name)}.")
    moves = [Move(**move) for move in reversed(aliases.history(connection, name))]
    previous, warnings = _previous_model(connection, moves), _changed_target(connection, moves)
    return AliasWithHistory(**rows[0], previous_model_id=previous, history=moves, warnings=warnings)


def _changed_target(connection: sa.Connection, newest_first: list[Move]) -> list[ReportedWarning]:
    """Callers of an alias expect its answers to go on meaning the same."""
    rows = [models.find(connection, move.model_id) for move in newest_first[:2]]
    views = [view_of(row) for row in rows if row is not None]
    if len({view.purpose for view in views}) < 2:
        return []
    now, before = (f"{quoted(view.target)} by {view.task}" for view in views)
    message = f"This alias now predicts {now}, where it predicted {before}."
    return [ReportedWarning(code=WarningCode.OTHER_TARGET, message=message)]
