"""Say how a model's prediction moves with a column."""

from cartserve.explain.partial_dependence import partial_dependence
from cartserve.model.schema import DatePart
from cartserve.server.tasks.work import Work


def write_dependence(work: Work, column: str, for_class: str | None, part: DatePart | None) -> None:
    """Writes `ModelDependence`."""
    (loaded,) = work.models
    work.write_json(
        {"model_id": loaded.id, **partial_dependence(loaded.model, column, for_class, part)}
    )
