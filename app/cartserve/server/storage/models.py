"""The rows of `models`. A job's writes name their attempt, so a superseded one changes nothing."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Literal
from uuid import uuid4

import sqlalchemy as sa

from cartserve.model.names import ID_FORM, NAME_FORM
from cartserve.server.storage.schema import aliases, models, timestamp

Status = Literal["queued", "training", "ready", "failed"]

_BATCH_ROWS = 500
_ALGORITHM = re.compile(r'\{"algorithm": ?"(\w+)"')
"""A summary starts with it, and can be too long to read for each search."""
_UNFINISHED = models.c.status.in_(["queued", "training"])


@dataclass(frozen=True)
class ModelRow:
    position: int
    id: str
    status: Status
    progress: float
    error: str | None
    created_at: str
    fingerprint: str | None
    summary: str
    about: str | None
    """None where a store of schema 0002 or earlier held the model."""
    jobs_ahead: int | None


@dataclass(frozen=True)
class RequestKey:
    """Digests of an `Idempotency-Key`, and of the content that it came with."""

    digest: str
    fingerprint: str


@dataclass(frozen=True)
class Attempt:
    model_id: str
    number: int


def _jobs_ahead() -> sa.ColumnElement[int]:
    """Of a queued job: the earlier ones in its own queue, running ones included."""
    other = models.alias().c
    count = sa.select(sa.func.count()).where(
        other.status.in_(["queued", "training"]),
        other.is_small == models.c.is_small,
        other.position < models.c.position,
    )
    return sa.case((models.c.status == "queued", count.correlate(models).scalar_subquery()))


_COLUMNS = [*(models.c[field.name] for field in fields(ModelRow)[:-1]), _jobs_ahead()]


def insert(
    connection: sa.Connection,
    status: Status,
    summary: str,
    about: str,
    key: RequestKey | None,
    is_small: bool = False,
) -> ModelRow:
    values = {
        "id": uuid4().hex,
        "status": status,
        "progress": float(status == "ready"),
        "attempt": 0,
        "crashes": 0,
        "created_at": timestamp(),
        "idempotency_key": key and key.digest,
        "fingerprint": key and key.fingerprint,
        "summary": summary,
        "about": about,
        "is_small": is_small,
    }
    connection.execute(models.insert(), values)
    return ModelRow(
        *connection.execute(sa.select(*_COLUMNS).where(models.c.id == values["id"])).one()
    )


def find(connection: sa.Connection, name: str) -> ModelRow | None:
    """By id or alias."""
    if ID_FORM.fullmatch(name):
        return _one(connection, models.c.id == name)
    if not NAME_FORM.fullmatch(name):
        return None
    target = sa.select(aliases.c.model_id).where(aliases.c.name == name).scalar_subquery()
    return _one(connection, models.c.id == target)


def find_by_key(connection: sa.Connection, idempotency_key: str) -> ModelRow | None:
    return _one(connection, models.c.idempotency_key == idempotency_key)


def _one(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> ModelRow | None:
    row = connection.execute(sa.select(*_COLUMNS).where(condition)).first()
    return ModelRow(*row) if row else None


def newest_abouts(
    connection: sa.Connection, before: int | None, status: Status | None
) -> Iterator[tuple[str, str, str]]:
    """Ids, each with its `about` or else its summary, and its algorithm. Read a batch at a time."""
    about = sa.func.coalesce(models.c.about, models.c.summary)
    columns = models.c.position, models.c.id, about, sa.func.substr(models.c.summary, 1, 30)
    query = sa.select(*columns).order_by(models.c.position.desc()).limit(_BATCH_ROWS)
    if status is not None:
        query = query.where(models.c.status == status)
    while rows := connection.execute(
        query if before is None else query.where(models.c.position < before)
    ).all():
        for _, model_id, text, start in rows:
            named = _ALGORITHM.match(start)
            yield model_id, text, named[1] if named else "tree"
        before = rows[-1].position


def with_ids(connection: sa.Connection, ids: Collection[str]) -> list[ModelRow]:
    """Newest first."""
    query = sa.select(*_COLUMNS).where(models.c.id.in_(ids)).order_by(models.c.position.desc())
    return [ModelRow(*row) for row in connection.execute(query)]


def set_about(connection: sa.Connection, model_id: str, about: str) -> None:
    connection.execute(models.update().where(models.c.id == model_id).values(about=about))


def existing(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(models.c.id).where(models.c.id.in_(ids))))


def lock(connection: sa.Connection, model_id: str) -> int | None:
    """Hold off others who add to what it served, until the commit.

    Give its position, or None if it has been deleted.
    """
    query = sa.select(models.c.position).filter_by(id=model_id).with_for_update(key_share=True)
    position: int | None = connection.scalar(query)
    return position


def unfinished(connection: sa.Connection) -> dict[str, Status]:
    query = sa.select(models.c.id, models.c.status).where(_UNFINISHED).order_by(models.c.position)
    return {row.id: row.status for row in connection.execute(query)}


def is_small(connection: sa.Connection, model_id: str) -> bool:
    return bool(connection.scalar(sa.select(models.c.is_small).where(models.c.id == model_id)))


def delete(connection: sa.Connection, model_id: str) -> Status | None:
    query = models.delete().where(models.c.id == model_id).returning(models.c.status)
    status: Status | None = connection.scalar(query)
    return status


def begin_attempt(connection: sa.Connection, model_id: str) -> Attempt | None:
    """Supersedes any earlier attempt. None if the job has ended or was deleted."""
    query = (
        models.update()
        .where(models.c.id == model_id, _UNFINISHED)
        .values(status="training", attempt=models.c.attempt + 1)
        .returning(models.c.attempt)
    )
    number = connection.scalar(query)
    return None if number is None else Attempt(model_id, number)


def is_superseded(connection: sa.Connection, attempt: Attempt) -> bool:
    query = sa.select(models.c.attempt).where(models.c.id == attempt.model_id)
    return bool(connection.scalar(query) != attempt.number)


def update_attempt(connection: sa.Connection, attempt: Attempt, **values: object) -> int | None:
    """Write `values` if this attempt holds the job. Returns the job's count of crashes, or None."""
    query = (
        models.update()
        .where(models.c.id == attempt.model_id, models.c.attempt == attempt.number, _UNFINISHED)
        .values(**values)
        .returning(models.c.crashes)
    )
    crashes: int | None = connection.scalar(query)
    return crashes


def count_crash(connection: sa.Connection, attempt: Attempt) -> int | None:
    return update_attempt(connection, attempt, crashes=models.c.crashes + 1)


def raise_progress(connection: sa.Connection, attempt: Attempt, progress: float) -> None:
    """Progress never falls, even when a job starts over."""
    higher = sa.case((models.c.progress < progress, progress), else_=models.c.progress)
    update_attempt(connection, attempt, progress=higher)


def set_waiting_for(connection: sa.Connection, attempt: Attempt, reason: str | None) -> None:
    """It is kept in the job's summary, which the model's then replaces."""
    summary = connection.scalar(sa.select(models.c.summary).where(models.c.id == attempt.model_id))
    with suppress(TypeError, ValueError):  # The job is gone, or its summary is damaged.
        changed = json.dumps(json.loads(summary or "") | {"waiting_for": reason})
        update_attempt(connection, attempt, summary=changed)
