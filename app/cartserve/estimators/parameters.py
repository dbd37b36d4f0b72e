"""An estimator's keywords, checked and put in the service's terms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

from cartserve.compiled.threads import available_threads
from cartserve.data.fields import as_plain_value, validated
from cartserve.data.formats.frames import MemoryTable
from cartserve.data.options import DatasetOptions
from cartserve.data.table import Table
from cartserve.datasets.dataset import Dataset
from cartserve.errors import BadInput, quoted
from cartserve.params.base import Algorithm, Params
from cartserve.params.hyperparameters import PARAMS_OF, Hyperparameters

_OPTIONS = (
    "column_types case_sensitive missing_values guess_missing decimal date_order group time "
    "independent_rows "
    "costs threshold positive_class timezone ordered"
).split()
_SET_NOTHING = {
    "min_samples_split": 2,
    "min_weight_fraction_leaf": 0.0,
    "min_impurity_decrease": 0.0,
    "ccp_alpha": 0.0,
    "date_parts": True,
}
"""The defaults that a signature shows. They count as not given, as in a request without them."""
_SEEDS = 2**31


class LibrarySettings(BaseModel):
    """The keywords that the service lacks."""

    model_config = ConfigDict(strict=True, frozen=True)

    threads: int | None
    intervals: bool | None

    @field_validator("threads")
    @classmethod
    def _count_from_all(cls, threads: int | None) -> int | None:
        """As with scikit-learn's `n_jobs`, -1 is all cores, and -2 all but one."""
        if threads == 0:
            raise ValueError("must be at least 1, or -1 for all cores")
        if threads is None or threads > 0:
            return threads
        return None if threads == -1 else max(1, available_threads() + 1 + threads)


def params_of(estimator: Any, table: Table) -> Params:
    algorithm: Algorithm = estimator._algorithm
    values = {name: getattr(estimator, name) for name in PARAMS_OF[algorithm].model_fields}
    values["random_state"] = _seed(values["random_state"])
    values["monotonic"] = _constraints(values["monotonic"], table)
    if "interactions" in values:
        values["interactions"] = _pairs(values["interactions"], table)
    given = {name: as_plain_value(value) for name, value in values.items() if value is not None}
    if values["max_features"] is None and algorithm in ("forest", "boosting"):
        given["max_features"] = 1.0
    elif algorithm == "boosting" and given["max_features"] == "auto":
        del given["max_features"]
    for name, default in _SET_NOTHING.items():
        if type(given.get(name)) is type(default) and given[name] == default:
            del given[name]
    is_small_tree = "leaf_budget" in given or given.get("leaf_model") == "linear"
    if is_small_tree and given.get("pruning") == "none":
        del given["pruning"]  # The estimators' own default, which a small tree has no use for.
    params: Params = validated(Hyperparameters, given).for_algorithm(algorithm)
    params.check_task(estimator._task)
    return params


def settings_of(estimator: Any) -> LibrarySettings:
    values = {name: getattr(estimator, name, None) for name in LibrarySettings.model_fields}
    settings = validated(LibrarySettings, as_plain_value(values))
    if settings.intervals and estimator._task != "regression":
        raise BadInput("`intervals` is for regression. Use `predict_proba`.", field="intervals")
    return settings


def options_of(estimator: Any, table: MemoryTable, target: str) -> DatasetOptions:
    values = ((name, getattr(estimator, name)) for name in _OPTIONS)
    options = {name: as_plain_value(value) for name, value in values if value is not None}
    if categorical := _categorical_names(estimator.categorical, table):
        # These columns are taken as they are, so `a` and `A` stay apart.
        for option, value in (("column_types", "category"), ("case_sensitive", True)):
            options[option] = dict.fromkeys(categorical, value) | options.get(option, {})
    checked = validated(DatasetOptions, options | {"target": target, "task": estimator._task})
    return checked.model_copy(update={"column_types": table.with_categories(checked.column_types)})


def with_implied_positive_class(dataset: Dataset, params: Params) -> Dataset:
    """Name the class that a `threshold` or a constraint speaks of, where the labels tell it.

    Of two numbers it is the higher, and of words such as no and yes it is the second.
    """
    schema, classes = dataset.schema, dataset.schema.classes or []
    is_needed = schema.threshold is not None or any((params.monotonic or {}).values())
    if not is_needed or schema.positive_class is not None or len(classes) != 2:
        return dataset
    index = schema.class_index("true")
    if not any(isinstance(label, str) for label in classes) or classes == ["0", "1"]:
        index = 1
    if index is None:
        return dataset
    return replace(dataset, schema=schema.changed(positive_class=classes[index]))


def _seed(random_state: Any) -> Any:
    """Draw a seed from one of NumPy's generators, as scikit-learn would."""
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(_SEEDS)
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(_SEEDS)
    return random_state


def _constraints(monotonic: Any, table: Table) -> Any:
    """By name. They may come by position, or as a list with one for each column."""
    if isinstance(monotonic, Mapping):
        return {_name_of(key, table, "monotonic"): each for key, each in monotonic.items()}
    directions = as_plain_value(monotonic)
    if not isinstance(directions, list):
        return directions
    if len(directions) != len(table.names):
        raise BadInput(
            f"`monotonic` lists {len(directions)} constraints, but `X` has {len(table.names)} "
            "columns.",
            field="monotonic",
        )
    return {name: each for name, each in zip(table.names, directions, strict=True) if each != 0}


def _pairs(interactions: Any, table: Table) -> Any:
    """Their columns may come by position."""
    pairs = as_plain_value(interactions)
    if not (isinstance(pairs, list) and all(isinstance(pair, list) for pair in pairs)):
        return pairs
    return [[_name_of(column, table, "interactions") for column in pair] for pair in pairs]


def _categorical_names(categorical: Any, table: Table) -> list[str]:
    if categorical is None or isinstance(categorical, str | int):
        categorical = [] if categorical is None else [categorical]
    columns, names = list(map(as_plain_value, categorical)), table.names
    if len(columns) == len(names) and all(type(column) is bool for column in columns):
        return [name for name, is_category in zip(names, columns, strict=True) if is_category]
    return [_name_of(column, table, "categorical") for column in columns]


def _name_of(column: object, table: Table, field: str) -> str:
    column, names = as_plain_value(column), table.names
    if isinstance(column, str):
        return table.find(column, f"named in `{field}`", field)
    if type(column) is int and -len(names) <= column < len(names):
        return names[column]
    raise BadInput(
        f"`{field}` lists {quoted(column)}, but `X` has {len(names)} columns.", field=field
    )
