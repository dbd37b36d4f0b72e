"""A JSON export to a fitted estimator."""

import os
from pathlib import Path

import numpy as np

from cartserve.basics.labels import Task, label_dtype
from cartserve.data.formats.json_tables import numbered_names
from cartserve.data.limits import NO_LIMITS
from cartserve.estimators.additive import AdditiveClassifier, AdditiveRegressor
from cartserve.estimators.base import TableEstimator
from cartserve.estimators.boosting import BoostingClassifier, BoostingRegressor
from cartserve.estimators.fitted import FittedState
from cartserve.estimators.forests import ForestClassifier, ForestRegressor
from cartserve.estimators.trees import TreeClassifier, TreeRegressor
from cartserve.exports.reading import read_document
from cartserve.params.base import Algorithm

_KINDS: dict[tuple[Algorithm, Task], type[TableEstimator]] = {
    (kind._algorithm, kind._task): kind
    for kind in (
        *(TreeClassifier, ForestClassifier, BoostingClassifier, AdditiveClassifier),
        *(TreeRegressor, ForestRegressor, BoostingRegressor, AdditiveRegressor),
    )
}
_OF_THE_SCHEMA = {
    "costs",
    "threshold",
    "group",
    "time",
    "independent_rows",
    "missing_values",
    "positive_class",
}


def load(path: str | os.PathLike[str]) -> TableEstimator:
    """Read a model that `save` wrote, or that a server exported as `json`.

    The estimator's keywords are the values that the model was trained with, chosen ones included.
    """
    model, about = read_document(Path(path).expanduser().read_bytes(), NO_LIMITS)
    schema = model.schema
    estimator = _KINDS[model.algorithm, schema.task]()
    values = dict(about) | dict(model.report.hyperparameters)
    values |= schema.model_dump(include=_OF_THE_SCHEMA, exclude_none=True)
    if any(
        check.harder and check.column == schema.time for check in model.report.score.checks or []
    ):
        values["time"] = None  # It was found. Named, it would change how the model is chosen.
    values["ordered"] = {
        each.name: each.categories for each in schema.features if each.ordered
    } or None
    known = estimator.get_params()
    estimator.set_params(
        **{name: value for name, value in values.items() if name in known and value is not None}
    )
    estimator._state = FittedState(
        source=model,
        has_names=schema.input_columns != numbered_names(len(schema.input_columns)),
        classes=None
        if schema.classes is None
        else np.array(schema.classes, label_dtype(schema.classes)),
        about=about,
    )
    return estimator
