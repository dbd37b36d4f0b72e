"""The stored format of a model.

The arrays' names are the format. They are written out, so that no new field can change it.
"""

from typing import IO, Any

import numpy as np

from cartserve.model.archive import damaged_if_it_fails, read_archive, write_archive
from cartserve.model.boosted_model import BoostedModel
from cartserve.model.forest_model import ForestModel
from cartserve.model.model import Model
from cartserve.model.schema import Schema
from cartserve.model.tree import Nodes, split_kinds
from cartserve.model.tree_model import TreeModel
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.reports.training import TrainingReport

_NODE_ARRAYS = (
    "right",
    "feature",
    "threshold",
    "missing_left",
    "samples",
    "weight",
    "impurity",
    "gain",
    "category_starts",
    "categories",
)
"""These name the fields of `Nodes` too."""


def write_model(model: Model, out: IO[bytes]) -> None:
    header: dict[str, Any] = {
        "schema": model.schema.model_dump(),
        "outcome": model.report.model_dump(),
    }
    arrays = _node_arrays(model.trees.nodes)
    if not isinstance(model, TreeModel):
        header["rows"] = model.n_training_rows
        arrays["roots"] = model.trees.roots
        if isinstance(model, BoostedModel):
            header["link"], arrays["base_scores"] = model.link, model.base_scores
    else:
        arrays["shown_threshold"] = model.shown_threshold
        if model.observed is not None:
            arrays["observed_starts"] = model.observed.starts
            arrays["observed_columns"] = model.observed.columns
            arrays["observed_numbers"] = model.observed.numbers
        if model.spreads is not None:
            arrays["spreads"] = model.spreads
    write_archive(out, header, arrays)


def _node_arrays(nodes: Nodes) -> dict[str, Any]:
    return {
        **{name: getattr(nodes, name) for name in _NODE_ARRAYS},
        "value_starts": nodes.values.starts,
        "value_columns": nodes.values.columns,
        "value_numbers": nodes.values.numbers,
    }


@damaged_if_it_fails("model")
def read_model(source: IO[bytes]) -> Model:
    header, arrays = read_archive(source)
    schema, report = Schema.model_validate(header["schema"]), _outcome_of(header["outcome"])
    roots = arrays.get("roots", np.array([0, len(arrays["right"])]))
    trees = Trees(_nodes_from(arrays, schema.n_outputs), roots)
    if "link" in header:
        base_scores = arrays["base_scores"]
        return BoostedModel(schema, report, trees, header["rows"], base_scores, header["link"])
    if "roots" in arrays:
        return ForestModel(schema, report, trees, header["rows"])
    observed = None
    if "observed_numbers" in arrays:
        observed = ValueTable(
            starts=arrays["observed_starts"],
            columns=arrays["observed_columns"],
            numbers=arrays["observed_numbers"],
            n_outputs=schema.n_outputs,
        )
    shown, spreads = arrays["shown_threshold"], arrays.get("spreads")
    return TreeModel(schema, report, trees[0], shown, observed, spreads)


def _nodes_from(arrays: dict[str, Any], n_outputs: int) -> Nodes:
    return Nodes(
        **{name: arrays[name] for name in _NODE_ARRAYS},
        split_kind=split_kinds(arrays["right"], arrays["threshold"]),
        values=ValueTable(
            arrays["value_starts"], arrays["value_columns"], arrays["value_numbers"], n_outputs
        ),
    )


def _outcome_of(fields: dict[str, Any]) -> TrainingReport:
    """The confusion matrix is taken as stored: checking a million counts would stall the API."""
    unchecked = {"confusion_matrix": fields["score"].pop("confusion_matrix", None)}
    report = TrainingReport.model_validate(fields)
    return report.model_copy(update={"score": report.score.model_copy(update=unchecked)})
