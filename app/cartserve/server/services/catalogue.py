"""Find, list, rename and delete models."""

from dataclasses import replace
from itertools import islice
from typing import Any

from anyio import to_thread
from pydantic import BaseModel, Field

from cartserve.basics.labels import name_key
from cartserve.errors import Conflict, Damaged, NotFound, listed
from cartserve.exports.reading import About, Naming
from cartserve.reports.findings import Finding, Topic
from cartserve.server.schemas.about import EarlierRequest, StoredAbout
from cartserve.server.services.aliases import releases_of
from cartserve.server.services.context import Services
from cartserve.server.services.views import ModelView, about_in, found, name_of, view_of
from cartserve.server.storage import aliases, counters, models
from cartserve.server.storage.models import Status

CURSOR_FORM = r"^[0-9]{1,18}$"
LONGEST_SEARCH = 200
_SHORTEST_ID = 6
_OTHER_WORDS = {"additive": ("scorecard",), "boosting": ("boosted",)}


class ModelPage(BaseModel):
    items: list[ModelView]
    next: str | None = Field(description="Send it as `cursor` for the next page.")


def get_model(services: Services, name: str) -> ModelView:
    with services.database.read() as connection:
        return view_of(found(models.find(connection, name), name))


def earlier_request(services: Services, name: str) -> EarlierRequest:
    """Of any model or job, whatever its status."""
    try:
        view = get_model(services, name)
    except NotFound as error:
        raise NotFound(error.detail, field="like") from None
    if view.request is None:
        raise Damaged(f"The request of {view.id} cannot be read.", field="like")
    # A model of an earlier format has no findings, but tells these two.
    told = {Topic.TASK: view.task, Topic.POSITIVE_CLASS: view.positive_class}
    findings = [
        Finding(topic=topic, value=value, evidence="The model has it.", column=view.target)
        for topic, value in told.items()
    ]
    return EarlierRequest(
        id=view.id,
        target=view.target,
        fields=view.request,
        note=view.request_note,
        column_types={feature.name: feature.type for feature in view.features},
        findings=[each.model_dump(mode="json") for each in findings + view.findings],
    )


def get_about(services: Services, model_id: str) -> dict[str, Any]:
    """Only what is set."""
    with services.database.read() as connection:
        row = found(models.find(connection, model_id), model_id)
    return about_in(row.about).model_dump(exclude_none=True, exclude={"target", "source_sha256"})


def training_files(services: Services, names: list[str]) -> dict[str, str | None]:
    """Give the SHA-256 of the file that each of these models learned from, by its id."""
    with services.database.read() as connection:
        rows = [found(models.find(connection, name), name) for name in names]
    return {row.id: about_in(row.about).source_sha256 for row in rows}


def for_report(services: Services, model_id: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give its `About`, with a request in any case, and its `ServiceRecord` but for `live`."""
    with services.database.read() as connection:
        row = found(models.find(connection, model_id), model_id)
        releases = releases_of(connection, model_id)
    view = view_of(row)
    return view.model_dump(include=set(About.model_fields), exclude_none=True), {
        "model_id": row.id,
        "name": view.name,
        "created_at": row.created_at,
        "source_sha256": about_in(row.about).source_sha256,
        "releases": [each.model_dump() for each in releases],
    }


def list_models(
    services: Services, cursor: str | None, limit: int, q: str = "", status: Status | None = None
) -> ModelPage:
    """Newest first. With `q`, only those that each of its words fits."""
    words, before = name_key(q).split(), None if cursor is None else int(cursor)
    with services.database.read() as connection:
        alias_names: dict[str, list[str]] = {}
        for alias in aliases.every(connection) if words else []:
            alias_names.setdefault(alias["model_id"], []).append(alias["name"])
        fitting = (
            model_id
            for model_id, text, algorithm in models.newest_abouts(connection, before, status)
            if not words
            or _fits(words, model_id, about_in(text), algorithm, alias_names.get(model_id, []))
        )
        rows = models.with_ids(connection, list(islice(fitting, limit + 1)))
    more = str(rows[limit - 1].position) if len(rows) > limit else None
    return ModelPage(items=[view_of(row) for row in rows[:limit]], next=more)


def _fits(
    words: list[str], model_id: str, about: StoredAbout, algorithm: str, alias_names: list[str]
) -> bool:
    texts = [name_of(about), about.description, about.source, about.target, *alias_names]
    text = name_key(" ".join(filter(None, texts)))
    # A short word, such as a year, would be in some ids by chance.
    kinds = (algorithm, *_OTHER_WORDS.get(algorithm, ()))
    return all(
        word in text or word in kinds or (len(word) >= _SHORTEST_ID and model_id.startswith(word))
        for word in words
    )


def rename_model(services: Services, name: str, changes: Naming) -> ModelView:
    """`changes` has a new `name`, a new `description`, or both."""
    with services.database.write() as connection:
        counters.add_one(connection, "revision")  # One change at a time, so that none is lost.
        row = found(models.find(connection, name), name)
        sent = changes.model_dump(exclude_unset=True)
        about = about_in(row.about or row.summary).model_copy(update=sent).as_text()
        models.set_about(connection, row.id, about)
    return view_of(replace(row, about=about))


def delete_model(services: Services, name: str) -> None:
    """A worker that is training it notices, and stops."""
    services.database.even_if_full(lambda: _delete(services, name))
    services.cache.refresh()
    services.job_ended.send()
    services.database.reclaim()


def _delete(services: Services, name: str) -> None:
    with services.database.write() as connection:
        counters.add_one(connection, "revision")  # Keeps aliases still until the commit.
        row = found(models.find(connection, name), name)
        if holders := [alias["name"] for alias in aliases.every(connection, model_id=row.id)]:
            raise Conflict(
                f"The alias {listed(holders)} points at this model. Move or delete it first."
            )
        if models.delete(connection, row.id) in ("queued", "training"):
            counters.add_one(connection, "cancelled")


def job_counts(services: Services) -> tuple[dict[str, int], dict[str, int]]:
    """Across all processes: unfinished jobs by status, and ended ones by outcome."""
    with services.database.read() as connection:
        statuses, counts = (
            list(models.unfinished(connection).values()),
            counters.read_all(connection),
        )
    return (
        {status: statuses.count(status) for status in ("queued", "training")},
        {outcome: counts[outcome] for outcome in ("ready", "failed", "cancelled")},
    )


async def check_readiness(services: Services) -> None:
    if services.prediction_log is not None:
        await services.prediction_log.check_readiness()
    await to_thread.run_sync(_check_database_and_pool, services)


def _check_database_and_pool(services: Services) -> None:
    with services.database.read() as connection:
        counters.read_all(connection)
    services.pool.check_started()
