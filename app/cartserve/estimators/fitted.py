"""What `fit` does with its table, and what it leaves behind."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from cartserve.data.array_targets import class_feature
from cartserve.data.formats.frames import MemoryTable
from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import ColumnOptions
from cartserve.data.training_table import TrainingTable
from cartserve.model.arrays import Floats
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import Examples
from cartserve.model.report import Notice
from cartserve.model.schema import ColumnType, Feature, Label, Schema
from cartserve.predictor import Predictor
from cartserve.training.fitting import Fit, fit_tree


@dataclass(frozen=True, eq=False)
class Labelling:
    """`targets` holds numbers or, where there are `classes`, their indexes."""

    name: str
    classes: list[Label] | None
    targets: Floats
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    column_names: list[str]
    has_names: bool
    features: list[Feature] | None
    """None where every column was a number as it stood."""
    target_name: str
    classes: list[Label] | None
    options: ColumnOptions
    notices: list[Notice]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def predictor(self) -> Predictor:
        if self.classes is None:
            target = Feature(name=self.target_name, type="number")
        else:
            target = class_feature(self.target_name, self.classes)
        schema = Schema(
            task="regression" if self.classes is None else "classification",
            target=target,
            classes=self.classes,
            features=self.features or self.fit.number_features(self.column_names),
            input_columns=self.column_names,
            missing_values=self.options.missing_values,
        )
        return Predictor(self.fit.as_model(schema, self.notices), NO_LIMITS)


def fit_table(
    table: MemoryTable,
    labelling: Labelling,
    options: ColumnOptions,
    asked: Hyperparameters,
    threads: int | None,
) -> Fitted:
    # Plain numbers need no reading, so they are not even copied.
    matrix = None if options.column_types or options.missing_values else table.as_numbers()
    features, notices = None, []
    is_category = np.zeros(len(table.names), dtype=np.bool_)
    if matrix is None:
        typed = options.model_copy(update={"column_types": _column_types(table, options)})
        learned = TrainingTable(table, typed, NO_LIMITS).learn_features()
        features, matrix, notices = learned.features, learned.matrix, learned.notices
        is_category = np.array([feature.type == "category" for feature in features])
    examples = Examples(matrix, labelling.targets, labelling.weights)
    return Fitted(
        fit=fit_tree(examples, labelling.classes, asked, is_category, threads),
        column_names=table.names,
        has_names=table.has_names,
        features=features,
        target_name=labelling.name,
        classes=labelling.classes,
        options=options,
        notices=notices,
    )


def _column_types(table: MemoryTable, options: ColumnOptions) -> dict[str, ColumnType]:
    stated = {name: kind for name in table.names if (kind := table.stated_type(name))}
    return stated | (options.column_types or {})
