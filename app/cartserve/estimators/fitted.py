"""What `fit` does with its table, and what it leaves behind."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.data.array_targets import class_feature
from cartserve.data.formats.frames import MemoryTable
from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import ColumnOptions
from cartserve.data.training_table import Inputs, TrainingTable
from cartserve.estimators.parameters import OwnSettings
from cartserve.jobs.checks import check_targets, fitted_to
from cartserve.jobs.dataset import Examples
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Feature, Schema
from cartserve.params.hyperparameters import Algorithm, Hyperparameters
from cartserve.predictor import Predictor
from cartserve.reports.warnings import ReportedWarning
from cartserve.training.boosting_fitting import fit_boosting
from cartserve.training.date_parts import offer_date_parts, with_date_parts
from cartserve.training.ensemble_fit import EnsembleFit
from cartserve.training.fitting import Fit, fit_tree
from cartserve.training.forest_fitting import fit_forest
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
    fit: Fit | EnsembleFit
    column_names: list[str]
    has_names: bool
    schema: Schema | None
    """None where every column was a number as it stood. It is then made on first use."""
    target_name: str
    classes: list[Label] | None
    options: ColumnOptions
    warnings: list[ReportedWarning]

    @property
    def all_warnings(self) -> list[ReportedWarning]:
        """Of what was done to the table. Only a model that held rows out has findings."""
        if self.fit.description.settings.pruning == "none":
            return self.warnings
        return self.warnings + self.fit.description.findings.warnings(self.predictor.model.schema)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def predictor(self) -> Predictor:
        names = self.column_names
        schema = self.schema or _schema_of(
            self.target_name,
            self.classes,
            self.fit.description.number_features(names),
            names,
            self.options,
        )
        return Predictor(self.fit.as_own_model(schema, self.warnings), NO_LIMITS)


def fit_table(
    table: MemoryTable,
    labelling: Labelling,
    options: ColumnOptions,
    asked: Hyperparameters,
    own: OwnSettings,
    algorithm: Algorithm,
) -> Fitted:
    check_targets(asked, labelling.targets, labelling.name)
    holds_rows_out = bool(own.intervals) or _chooses_size(asked, algorithm)
    names_columns = (
        options.column_types or options.missing_values or options.group or asked.monotonic
    )
    # Plain numbers need no reading, so they are not even copied.
    is_plain = not (holds_rows_out or names_columns or own.costs is not None or own.threshold)
    matrix, schema, warnings = (
        table.as_numbers() if is_plain and not options.time else None,
        None,
        [],
    )
    if matrix is not None:
        examples = Examples(matrix, labelling.targets, labelling.weights)
        n_classes = len(labelling.classes or [])
        rule = (
            DecisionRule(n_classes, positive=1 if n_classes == 2 else None) if n_classes else None
        )
        setup = Setup(labelling.classes, np.zeros(len(table.names), dtype=np.bool_), rule=rule)
    else:
        inputs = _read(table, options, looks_for_groups=holds_rows_out or algorithm == "forest")
        examples = Examples(
            inputs.matrix, labelling.targets, labelling.weights, inputs.groups, inputs.times
        )
        schema = _schema_of(
            labelling.name, labelling.classes, inputs.features, table.names, options
        )
        schema = schema.changed(
            group=inputs.group, time=inputs.time, costs=own.costs, threshold=own.threshold
        )
        asked, warnings = fitted_to(asked, schema), inputs.warnings
        schema = offer_date_parts(schema, examples, asked)
        setup, examples = Setup.of(schema, examples), with_date_parts(examples, schema)
    if examples.weights is not None and not examples.weights.all():
        examples = examples.take(np.flatnonzero(examples.weights))
    setup = replace(setup, threads=own.threads, independent_rows=bool(options.independent_rows))
    fit: Fit | EnsembleFit
    if algorithm == "tree":
        fit = fit_tree(examples, setup, asked, own.intervals)
    elif algorithm == "forest":
        fit = fit_forest(examples, setup, asked)
    else:
        fit = fit_boosting(examples, replace(setup, holds_rows_out=holds_rows_out), asked)
    return Fitted(
        fit=fit,
        column_names=table.names,
        has_names=table.has_names,
        schema=schema,
        target_name=labelling.name,
        classes=labelling.classes,
        options=options,
        warnings=warnings,
    )


def _chooses_size(asked: Hyperparameters, algorithm: Algorithm) -> bool:
    """On folds. A forest has its rows out of bag instead."""
    if algorithm == "boosting":
        return asked.n_estimators is None
    return algorithm == "tree" and asked.with_pruning_settled(False).pruning != "none"


def _schema_of(
    target_name: str,
    classes: list[Label] | None,
    features: list[Feature],
    column_names: list[str],
    options: ColumnOptions,
) -> Schema:
    number = Feature(name=target_name, type="number")
    return Schema(
        task="regression" if classes is None else "classification",
        target=number if classes is None else class_feature(target_name, classes),
        classes=classes,
        features=features,
        input_columns=column_names,
        missing_values=options.shared_markers,
        independent_rows=options.independent_rows,
        positive_class=classes[1] if classes and len(classes) == 2 else None,
    )


def _read(table: MemoryTable, options: ColumnOptions, looks_for_groups: bool) -> Inputs:
    if not looks_for_groups:
        options = options.model_copy(update={"independent_rows": True})
    dtypes = {name: kind for name in table.names if (kind := table.stated_type(name))}
    source = TrainingTable(table, options, NO_LIMITS, dtypes)
    inputs = source.learn_inputs()
    source.check_has_features(inputs)
    return inputs
