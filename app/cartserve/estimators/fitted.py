"""What `fit` does with its table, and what it leaves behind."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from cartserve.data.array_targets import class_feature
from cartserve.data.formats.frames import MemoryTable
from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import ColumnOptions
from cartserve.data.training_table import Inputs, TrainingTable
from cartserve.model.arrays import Floats
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import Examples
from cartserve.model.report import Notice
from cartserve.model.schema import Feature, Label, Schema
from cartserve.predictor import Predictor
from cartserve.training.fitting import Fit, fit_tree
from cartserve.training.preparation import Setup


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
    group: str | None
    time: str | None
    target_name: str
    classes: list[Label] | None
    options: ColumnOptions
    notices: list[Notice]

    @property
    def warnings(self) -> list[Notice]:
        """Of what was done to the table. Only a tree whose size was chosen has findings."""
        if self.fit.learned.settings.pruning == "none":
            return self.notices
        return self.notices + self.fit.findings.notices(self.predictor.model.schema)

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
            missing_values=self.options.shared_markers,
            group=self.group,
            time=self.time,
            independent_rows=self.options.independent_rows,
        )
        return Predictor(self.fit.as_model_scored_on_own_rows(schema, self.notices), NO_LIMITS)


def fit_table(
    table: MemoryTable,
    labelling: Labelling,
    options: ColumnOptions,
    asked: Hyperparameters,
    threads: int | None,
) -> Fitted:
    holds_rows_out = asked.with_pruning_settled(has_validation=False).pruning != "none"
    # Plain numbers need no reading, so they are not even copied.
    is_plain = not (
        holds_rows_out or options.column_types or options.missing_values or options.group
    )
    matrix, inputs = table.as_numbers() if is_plain else None, None
    if matrix is not None:
        examples = Examples(matrix, labelling.targets, labelling.weights)
        setup = Setup(labelling.classes, is_category=np.zeros(len(table.names), dtype=np.bool_))
    else:
        inputs = _read(table, options, looks_for_groups=holds_rows_out)
        examples = Examples(
            inputs.matrix, labelling.targets, labelling.weights, inputs.groups, inputs.times
        )
        is_category = np.array([feature.type == "category" for feature in inputs.features])
        setup = Setup(labelling.classes, is_category, inputs.features)
    setup = replace(setup, threads=threads, independent_rows=bool(options.independent_rows))
    return Fitted(
        fit=fit_tree(examples, setup, asked),
        column_names=table.names,
        has_names=table.has_names,
        features=inputs.features if inputs else None,
        group=inputs.group if inputs else None,
        time=inputs.time if inputs else None,
        target_name=labelling.name,
        classes=labelling.classes,
        options=options,
        notices=inputs.notices if inputs else [],
    )


def _read(table: MemoryTable, options: ColumnOptions, looks_for_groups: bool) -> Inputs:
    if not looks_for_groups:
        options = options.model_copy(update={"independent_rows": True})
    dtypes = {name: kind for name in table.names if (kind := table.stated_type(name))}
    source = TrainingTable(table, options, NO_LIMITS, dtypes)
    inputs = source.learn_inputs()
    source.check_has_features(inputs)
    return inputs
