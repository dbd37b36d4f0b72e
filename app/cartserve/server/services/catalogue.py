"""Find, list and delete models."""

from pydantic import BaseModel, Field

from cartserve.errors import Conflict, listed
from cartserve.server.services.context import Services
from cartserve.server.services.views import ModelView, found, view_of
from cartserve.server.storage import aliases, counters, models

CURSOR_FORM = r"^[0-9]{1,18}$"


class ModelPage(BaseModel):
    items: list[ModelView]
    next: str | None = Field(description="Send it as `cursor` for the next page.")


def get_model(services: Services, name: str) -> ModelView:
    with services.database.read() as connection:
        return view_of(found(models.find(connection, name), name))


def list_models(services: Services, cursor: str | None, limit: int) -> ModelPage:
    """Newest first."""
    with services.database.read() as connection:
        rows = models.newest(connection, None if cursor is None else int(cursor), limit + 1)
    more = str(rows[limit - 1].position) if len(rows) > limit else None
    return ModelPage(items=[view_of(row) for row in rows[:limit]], next=more)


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


def check_storage(services: Services) -> None:
    with services.database.read() as connection:
        counters.read_all(connection)
