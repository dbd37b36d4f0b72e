"""The stored format of models and jobs: a NumPy `.npz` of plain arrays and one JSON header.

The arrays' names are the format. They are written out, so that no new field can change it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import orjson

from cartserve.errors import CartserveError, Conflict, Damaged
from cartserve.model.boosted_model import BoostedModel
from cartserve.model.forest_model import ForestModel
from cartserve.model.job import Examples, Job, Plan
from cartserve.model.model import Model
from cartserve.model.schema import Schema
from cartserve.model.tree import Nodes, split_kinds
from cartserve.model.tree_model import TreeModel
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.reports.training import Outcome

FORMAT_VERSION = 4
"""Format 1 lacks the arrays `observed_*`, `training_groups` and `training_times`.

Formats 1 and 2 lack `spreads`, and in the header decisions, date parts, errors and the profile.
They hold no forest, which is told by its array `roots`.

Formats 1 to 3 hold no boosted model, which has `roots`, `base_scores` and, in the header, `link`.
"""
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


@contextmanager
def _damaged_if_it_fails(what: str) -> Iterator[None]:
    try:
        yield
    except (CartserveError, MemoryError):
        raise
    except Exception as error:  # Zip, NumPy, JSON and Pydantic each fail in ways of their own.
        raise Damaged(
            f"The stored {what} is damaged. Delete the model, and train or import it again; or "
            "restore a backup."
        ) from error


def write_model(model: Model, out: IO[bytes]) -> None:
    header: dict[str, Any] = {
        "schema": model.schema.model_dump(),
        "outcome": model.outcome.model_dump(),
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
    _write(out, header, arrays)


def _node_arrays(nodes: Nodes) -> dict[str, Any]:
    return {
        **{name: getattr(nodes, name) for name in _NODE_ARRAYS},
        "value_starts": nodes.values.starts,
        "value_columns": nodes.values.columns,
        "value_numbers": nodes.values.numbers,
    }


@_damaged_if_it_fails("model")
def read_model(source: IO[bytes]) -> Model:
    header, arrays = _read(source)
    schema, outcome = Schema.model_validate(header["schema"]), _outcome_of(header["outcome"])
    roots = arrays.get("roots", np.array([0, len(arrays["right"])]))
    trees = Trees(_nodes_from(arrays, schema.n_outputs), roots)
    if "link" in header:
        base_scores = arrays["base_scores"]
        return BoostedModel(schema, outcome, trees, header["rows"], base_scores, header["link"])
    if "roots" in arrays:
        return ForestModel(schema, outcome, trees, header["rows"])
    observed = None
    if "observed_numbers" in arrays:
        observed = ValueTable(
            starts=arrays["observed_starts"],
            columns=arrays["observed_columns"],
            numbers=arrays["observed_numbers"],
            n_outputs=schema.n_outputs,
        )
    shown, spreads = arrays["shown_threshold"], arrays.get("spreads")
    return TreeModel(schema, outcome, trees[0], shown, observed, spreads)


def _nodes_from(arrays: dict[str, Any], n_outputs: int) -> Nodes:
    return Nodes(
        **{name: arrays[name] for name in _NODE_ARRAYS},
        split_kind=split_kinds(arrays["right"], arrays["threshold"]),
        values=ValueTable(
            arrays["value_starts"], arrays["value_columns"], arrays["value_numbers"], n_outputs
        ),
    )


def _outcome_of(fields: dict[str, Any]) -> Outcome:
    """The confusion matrix is taken as stored: checking a million counts would stall the API."""
    unchecked = {"confusion_matrix": fields["score"].pop("confusion_matrix", None)}
    outcome = Outcome.model_validate(fields)
    return outcome.model_copy(update={"score": outcome.score.model_copy(update=unchecked)})


def write_job(job: Job, out: IO[bytes]) -> None:
    _write(out, {"plan": job.plan.model_dump()}, _job_arrays(job))


def _job_arrays(job: Job) -> dict[str, Any]:
    tables = {"training": job.training, "test": job.test, "validation": job.validation}
    arrays: dict[str, Any] = {}
    for table, examples in tables.items():
        if examples is not None:
            arrays[f"{table}_features"] = examples.features
            arrays[f"{table}_targets"] = examples.targets
            arrays[f"{table}_weights"] = examples.weights
            arrays[f"{table}_groups"] = examples.groups
            arrays[f"{table}_times"] = examples.times
    return {name: array for name, array in arrays.items() if array is not None}


@_damaged_if_it_fails("training table")
def read_job(source: IO[bytes]) -> Job:
    header, arrays = _read(source)

    def examples(table: str) -> Examples:
        return Examples(
            features=arrays[f"{table}_features"],
            targets=arrays[f"{table}_targets"],
            weights=arrays.get(f"{table}_weights"),
            groups=arrays.get(f"{table}_groups"),
            times=arrays.get(f"{table}_times"),
        )

    return Job(
        plan=Plan.model_validate(header["plan"]),
        training=examples("training"),
        test=examples("test") if "test_targets" in arrays else None,
        validation=examples("validation") if "validation_targets" in arrays else None,
    )


def _write(out: IO[bytes], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = orjson.dumps({"version": FORMAT_VERSION, **header})
    np.savez(out, allow_pickle=False, header=np.frombuffer(text, dtype=np.uint8), **arrays)


def _read(source: IO[bytes]) -> tuple[dict[str, Any], dict[str, Any]]:
    with np.load(source, allow_pickle=False) as archive:
        if archive.zip.testzip() is not None:  # Before a wrong shape can take up memory.
            raise ValueError("A checksum is wrong.")
        header = orjson.loads(archive["header"].tobytes())
        if header["version"] > FORMAT_VERSION:
            raise Conflict(
                f"This model is stored in format {header['version']}, and this cartserve reads "
                f"up to format {FORMAT_VERSION}. Upgrade cartserve."
            )
        return header, dict(archive)
