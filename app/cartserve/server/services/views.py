"""A model as callers see it."""

from typing import Any

import orjson
from pydantic import BaseModel, Field

from cartserve.errors import Conflict, NotFound, quoted
from cartserve.server.storage.models import ModelRow, Status
from cartserve.server.tasks.summaries import Summary


class _Progress(BaseModel):
    id: str
    status: Status
    progress: float
    jobs_ahead: int | None = Field(
        None, description="While it is queued: the jobs that it waits for."
    )
    error: str | None
    created_at: str


class ModelView(Summary, _Progress):
    """Until the model is ready, `hyperparameters` are those asked for, and `tree` is null."""


_DAMAGED: dict[str, Any] = {
    "status": "failed",
    "error": "The stored model is damaged: its description cannot be read.",
    "task": "regression",
    "target": "",
    "classes": None,
    "rows": 0,
    "features": [],
    "hyperparameters": {},
    "warnings": [],
}


def view_of(row: ModelRow) -> ModelView:
    own = {name: getattr(row, name) for name in _Progress.model_fields}
    try:
        return ModelView.model_validate(own | orjson.loads(row.summary))
    except (TypeError, ValueError):  # One such row must not spoil a whole list.
        return ModelView.model_validate(own | _DAMAGED)


def found(row: ModelRow | None, name: str) -> ModelRow:
    if row is None:
        raise NotFound(f"There is no model or alias {quoted(name)}.")
    return row


def ready(row: ModelRow) -> ModelRow:
    if row.status == "failed":
        raise Conflict(f"The model {row.id} failed: {row.error}")
    if row.status != "ready":
        raise Conflict(f"The model {row.id} is not ready; it is {row.status}.")
    return row
