"""Explain a model: how its prediction moves with a column, and what would change a decision."""

from cartserve.explain.counterfactuals import find_counterfactuals
from cartserve.explain.goals import Goal
from cartserve.explain.partial_dependence import partial_dependence
from cartserve.model.schema import DatePart
from cartserve.server.schemas.predictions import CounterfactualOptions
from cartserve.server.tasks.json_output import LongList
from cartserve.server.tasks.predictions import decode_table
from cartserve.server.tasks.work import Work


def write_dependence(work: Work, column: str, for_class: str | None, part: DatePart | None) -> None:
    """Writes `ModelDependence`."""
    (loaded,) = work.models
    work.write_json(
        {"model_id": loaded.id, **partial_dependence(loaded.model, column, for_class, part)}
    )


def suggest_changes(work: Work) -> None:
    """Writes `Counterfactuals`."""
    (loaded,), options = work.models, work.upload.options(CounterfactualOptions)
    goal = Goal.of(loaded.model, options.wanted, options)
    table = decode_table(loaded, work.upload, options)
    predicted = loaded.predictor.predict(table, options, with_probabilities=False)
    texts = loaded.predictor.texts_in(table)
    results = find_counterfactuals(loaded.model, predicted.matrix, texts, goal, options.limit)
    work.write_json(
        {
            "model_id": loaded.id,
            "wanted": goal.label,
            "results": LongList.of(results),
            "warnings": [warning.model_dump() for warning in predicted.warnings],
        }
    )
