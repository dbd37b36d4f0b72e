"""The stored format of models and jobs: a NumPy `.npz` of plain arrays and one JSON header."""

from dataclasses import fields
from typing import IO, Any

import numpy as np
import orjson

from cartserve.errors import Conflict
from cartserve.model.job import Examples, Job, Plan
from cartserve.model.model import Model, Outcome, Schema
from cartserve.model.tree import Tree
from cartserve.model.values import NodeValues

FORMAT_VERSION = 1

_TREE_ARRAYS = [field.name for field in fields(Tree) if field.name != "values"]
_VALUE_ARRAYS = ("starts", "columns", "numbers")
_TABLES = ("training", "test", "validation")


def write_model(model: Model, out: IO[bytes]) -> None:
    arrays = {name: getattr(model.tree, name) for name in _TREE_ARRAYS}
    arrays |= {f"value_{name}": getattr(model.tree.values, name) for name in _VALUE_ARRAYS}
    header = {"schema": model.schema.model_dump(), "outcome": model.outcome.model_dump()}
    _write(out, header, arrays | {"shown_threshold": model.shown_threshold})


def read_model(source: IO[bytes]) -> Model:
    header, arrays = _read(source)
    schema = Schema.model_validate(header["schema"])
    starts, columns, numbers = (arrays[f"value_{name}"] for name in _VALUE_ARRAYS)
    values = NodeValues(starts, columns, numbers, len(schema.classes or [None]))
    tree = Tree(values=values, **{name: arrays[name] for name in _TREE_ARRAYS})
    return Model(schema, Outcome.model_validate(header["outcome"]), tree, arrays["shown_threshold"])


def write_job(job: Job, out: IO[bytes]) -> None:
    arrays = {
        f"{table}_{name}": array
        for table in _TABLES
        if (examples := getattr(job, table)) is not None
        for name, array in vars(examples).items()
        if array is not None
    }
    _write(out, {"plan": job.plan.model_dump()}, arrays)


def read_job(source: IO[bytes]) -> Job:
    header, arrays = _read(source)
    tables = {
        table: Examples(
            arrays[f"{table}_features"], arrays[f"{table}_targets"], arrays.get(f"{table}_weights")
        )
        for table in _TABLES
        if f"{table}_targets" in arrays
    }
    return Job(Plan.model_validate(header["plan"]), **tables)


def _write(out: IO[bytes], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = orjson.dumps({"version": FORMAT_VERSION, **header})
    np.savez(out, allow_pickle=False, header=np.frombuffer(text, dtype=np.uint8), **arrays)


def _read(source: IO[bytes]) -> tuple[dict[str, Any], dict[str, Any]]:
    with np.load(source, allow_pickle=False) as archive:
        header = orjson.loads(archive["header"].tobytes())
        if header["version"] > FORMAT_VERSION:
            raise Conflict(
                f"This model is stored in format {header['version']}, and this cartserve reads "
                f"up to format {FORMAT_VERSION}. Upgrade cartserve."
            )
        return header, dict(archive)
