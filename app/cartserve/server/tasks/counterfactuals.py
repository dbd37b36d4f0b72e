"""Say what would change a model's decisions on an upload's rows."""

from pydantic import BaseModel, Field

from cartserve.basics.labels import Label
from cartserve.data.options import ReadOptions
from cartserve.explain.counterfactuals import Goal, Moves, RowSuggestions, find_counterfactuals
from cartserve.model.picking import only_tree
from cartserve.reports.warnings import Notice
from cartserve.server.tasks.json_answers import LongList
from cartserve.server.tasks.predictions import decode_table
from cartserve.server.tasks.work import Work


class CounterfactualOptions(ReadOptions, Moves):
    wanted: Label = Field(description="The class to reach.")
    limit: int = Field(3, ge=1, le=100, description="The most suggestions for each row.")


class Counterfactuals(BaseModel):
    model_id: str
    wanted: Label
    results: list[RowSuggestions]
    warnings: list[Notice]


def suggest_changes(work: Work) -> None:
    """Writes `Counterfactuals`."""
    (loaded,), options = work.models, work.upload.options(CounterfactualOptions)
    model = only_tree(loaded.model, "Counterfactuals")
    goal = Goal.of(model, options.wanted, options)
    table = decode_table(loaded, work.upload, options)
    prediction = loaded.predictor.predict(table, options, with_probabilities=False)
    results = find_counterfactuals(model, prediction.matrix, goal, options.limit)
    work.write_json(
        {
            "model_id": loaded.id,
            "wanted": goal.label,
            "results": LongList.of(results),
            "warnings": [notice.model_dump() for notice in prediction.notices],
        }
    )
