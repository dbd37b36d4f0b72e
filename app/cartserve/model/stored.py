"""The stored format of a model.

The arrays' names are the format. They are written out, so that no new field can change it.
"""

from typing import IO, Any

import numpy as np

from cartserve.model.archive import damaged_if_it_fails, read_archive, write_archive
from cartserve.model.compact_nodes import compacted, expanded
from cartserve.model.ensemble import Ensemble
from cartserve.model.leaves import stored_leaves
from cartserve.model.model import Model
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.model.tree import Nodes, split_kinds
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
    header, arrays = model_parts(model)
    compact, header["decimal_places"] = compacted(model.trees.nodes)
    by_node = _node_arrays(model.trees.nodes)
    others = {name: array for name, array in arrays.items() if name not in by_node}
    write_archive(out, header, others | compact, deflates=True)


@damaged_if_it_fails("model")
def read_model(source: IO[bytes]) -> Model:
    header, arrays = read_archive(source)
    if "decimal_places" in header:
        arrays = expanded(arrays, header["decimal_places"])
    return model_from_parts(header, arrays)


def model_parts(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """Take a model apart, into what JSON can hold and its arrays."""
    header: dict[str, Any] = {
        "algorithm": model.algorithm,
        "schema": model.schema.model_dump(),
        "outcome": model.report.model_dump(),
        "rows": model.n_training_rows,
        "average": model.ensemble.average,
        "link": model.ensemble.link,
    }
    arrays = _node_arrays(model.trees.nodes)
    arrays |= {"roots": model.trees.roots, "base_scores": model.ensemble.base_scores}
    arrays |= model.ensemble.leaves.as_arrays()
    if model.ensemble.row_weights is not None:
        arrays["row_weights"] = model.ensemble.row_weights
    if (details := model.node_details) is not None:
        arrays["shown_threshold"] = details.shown_threshold
        if details.observed is not None:
            arrays["observed_starts"] = details.observed.starts
            arrays["observed_columns"] = details.observed.columns
            arrays["observed_numbers"] = details.observed.numbers
        if details.residual_scales is not None:
            arrays["spreads"] = details.residual_scales
        if details.mean_errors is not None:
            arrays["mean_errors"] = details.mean_errors
    return header, arrays


def _node_arrays(nodes: Nodes) -> dict[str, Any]:
    return {
        **{name: getattr(nodes, name) for name in _NODE_ARRAYS},
        "value_starts": nodes.values.starts,
        "value_columns": nodes.values.columns,
        "value_numbers": nodes.values.numbers,
    }


def model_from_parts(header: dict[str, Any], arrays: dict[str, Any]) -> Model:
    schema = Schema.model_validate(header["schema"])
    if "algorithm" not in header:
        _complete_earlier_format(header, arrays, schema.n_outputs)
    trees = Trees(_nodes_from(arrays, schema.n_outputs), arrays["roots"])
    return Model(
        algorithm=header["algorithm"],
        schema=schema,
        report=_report_of(header["outcome"]),
        n_training_rows=header["rows"],
        ensemble=Ensemble(
            trees,
            header["average"],
            arrays["base_scores"],
            header["link"],
            stored_leaves(arrays),
            arrays.get("row_weights"),
        ),
        node_details=_details_from(arrays, schema.n_outputs),
    )


def _complete_earlier_format(
    header: dict[str, Any], arrays: dict[str, Any], n_outputs: int
) -> None:
    """Formats 1 and 4 tell the algorithm by which fields they leave out."""
    algorithm = "boosting" if "link" in header else "forest" if "roots" in arrays else "tree"
    header |= {"algorithm": algorithm, "average": algorithm != "boosting"}
    header.setdefault("link", "identity")
    header.setdefault("rows", int(arrays["samples"][0]))
    arrays.setdefault("roots", np.array([0, len(arrays["right"])]))
    arrays.setdefault("base_scores", np.zeros(n_outputs))


def _details_from(arrays: dict[str, Any], n_outputs: int) -> NodeDetails | None:
    if "shown_threshold" not in arrays:
        return None
    observed = None
    if "observed_numbers" in arrays:
        observed = ValueTable(
            starts=arrays["observed_starts"],
            columns=arrays["observed_columns"],
            numbers=arrays["observed_numbers"],
            n_outputs=n_outputs,
        )
    return NodeDetails(
        arrays["shown_threshold"], observed, arrays.get("spreads"), arrays.get("mean_errors")
    )


def _nodes_from(arrays: dict[str, Any], n_outputs: int) -> Nodes:
    kinds = arrays.get("split_kind")
    return Nodes(
        **{name: arrays[name] for name in _NODE_ARRAYS},
        split_kind=split_kinds(arrays["right"], arrays["threshold"]) if kinds is None else kinds,
        values=ValueTable(
            arrays["value_starts"], arrays["value_columns"], arrays["value_numbers"], n_outputs
        ),
    )


def _report_of(fields: dict[str, Any]) -> TrainingReport:
    """The confusion matrix is taken as stored: checking a million counts would stall the API."""
    unchecked = {"confusion_matrix": fields["score"].pop("confusion_matrix", None)}
    report = TrainingReport.model_validate(fields)
    return report.model_copy(update={"score": report.score.model_copy(update=unchecked)})
