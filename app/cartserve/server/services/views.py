"""A model as callers see it."""

from contextlib import suppress
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field

from cartserve.basics.labels import name_key
from cartserve.errors import Conflict, NotFound, quoted
from cartserve.exports.reading import About
from cartserve.server.schemas.about import StoredAbout
from cartserve.server.schemas.summaries import Summary
from cartserve.server.services.recovered_requests import RECOVERED_NOTE, likely_request
from cartserve.server.storage.models import ModelRow, Status


class _Progress(BaseModel):
    id: str
    status: Status
    progress: float
    jobs_ahead: int | None = Field(
        None, description="While it is queued: the jobs that it waits for."
    )
    error: str | None
    created_at: str


class ModelView(About, Summary, _Progress):
    """Until the model is ready, `hyperparameters` are those asked for, and `tree` is null."""

    model_config = ConfigDict(extra="ignore", strict=False)

    name: str
    waiting_for: str | None = Field(
        None, description="While it is training but makes no progress yet: why, in a sentence."
    )

    @property
    def purpose(self) -> tuple[str, str]:
        """The same for models whose answers mean the same."""
        return self.task, name_key(self.target)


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


def about_in(text: str | None) -> StoredAbout:
    """Of a row's `about`. An earlier model's summary gives just its target."""
    with suppress(TypeError, ValueError):  # One damaged row must not spoil a whole list.
        return StoredAbout.model_validate_json(text or "", extra="ignore")
    return StoredAbout(target="")


def name_of(about: StoredAbout) -> str:
    usual = f"{about.target} from {about.source}" if about.source else about.target
    return (about.name or "").strip() or usual.strip() or "A model without a name"


def view_of(row: ModelRow) -> ModelView:
    about = about_in(row.about or row.summary)
    own = {name: getattr(row, name) for name in _Progress.model_fields}
    own |= dict(about) | {"name": name_of(about)}
    try:
        fields = own | orjson.loads(row.summary)
        if row.status != "training" or row.progress > 0:
            fields["waiting_for"] = None
        view = ModelView.model_validate(fields)
    except (TypeError, ValueError):
        return ModelView.model_validate(own | _DAMAGED)
    if about.request is not None:
        return view
    request = likely_request(about, view, is_trained=row.status == "ready")
    return view.model_copy(update={"request": request, "request_note": RECOVERED_NOTE})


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
