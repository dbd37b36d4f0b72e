"""Read a table to learn from. The service and the estimators both come through here."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.data.encoding import Encoder
from cartserve.data.inference.sentinels import Sentinel
from cartserve.data.inference.target_evidence import FEWEST_AMOUNTS, are_amounts, is_predicted
from cartserve.data.inference.totals import without_totals
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.data.table import Table
from cartserve.data.targets import amounts_warning
from cartserve.data.training_table import Labels, TrainingTable
from cartserve.errors import BadInput
from cartserve.jobs.dataset import Dataset, Examples
from cartserve.model.schema import Feature, Schema
from cartserve.params.base import Params, task_of
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.warnings import ReportedWarning

_MOST_REASONS = 3


@dataclass(frozen=True, eq=False)
class Inputs:
    """All but the labels. `matrix` has the shape (n_rows, n_features)."""

    features: list[Feature]
    matrix: Floats
    group: str | None
    groups: Ints | None
    times: Floats | None
    warnings: list[ReportedWarning]


def read_dataset(
    table: Table, options: DatasetOptions, limits: Limits, params: Params | None = None
) -> Dataset:
    """Learn the table's schema, and type its rows. The `params` can tell which task is meant."""
    source = open_training_table(table, options, limits)
    labels, inputs = infer_table(source, None if params is None else Hyperparameters.of(params))
    if not inputs.features:
        reasons = "".join(f" {each.message}" for each in inputs.warnings[:_MOST_REASONS])
        raise BadInput(f"No column is left to learn from.{reasons}", field=table.field)
    schema = Schema(
        task=labels.target.task,
        target=labels.target.feature,
        classes=labels.target.classes,
        features=inputs.features,
        input_columns=source.input_columns,
        weight=source.weight,
        missing_values=options.shared_markers,
        group=inputs.group,
        time=source.time,
        independent_rows=options.independent_rows,
        costs=options.costs,
        threshold=options.threshold,
        positive_class=options.positive_class,
    )
    examples = Examples(inputs.matrix, labels.targets, labels.weights, inputs.groups, inputs.times)
    return Dataset(schema, examples, [*source.table.warnings, *labels.warnings, *inputs.warnings])


def open_training_table(table: Table, options: DatasetOptions, limits: Limits) -> TrainingTable:
    """Leave out the table's totals, and find the columns that the options name."""
    limits.check_table(len(table), len(table.names))
    return TrainingTable(without_totals(table, options), options, limits)


def infer_table(
    source: TrainingTable,
    given: Hyperparameters | None,
    problems: dict[str, BadInput] | None = None,
) -> tuple[Labels, Inputs]:
    """Read the labels and the inputs. Where the target is in doubt, the inputs settle it."""
    options = source.options
    criterion, class_weight = (
        None if given is None else given.get(name) for name in ("criterion", "class_weight")
    )
    task = options.task or task_of(criterion)
    labels, keeps_sentinel = source.learn_labels(task), False
    if labels.target.sentinel is not None:
        keeps_sentinel = _is_real_value(source, labels.target.sentinel)
        labels = source.learn_labels(task, keeps_sentinel) if keeps_sentinel else labels
    inputs = infer_inputs(source, labels, problems)

    for_classes = (options.costs, options.threshold, options.positive_class, class_weight)
    may_be_amounts = (
        labels.target.are_classes_guessed
        and len(labels.target.classes or []) >= FEWEST_AMOUNTS
        and all(setting is None for setting in for_classes)
    )
    if may_be_amounts and are_amounts(
        labels.targets.astype(np.int64), inputs.features, inputs.matrix
    ):
        n_values, labels = (
            len(labels.target.classes or []),
            source.learn_labels("regression", keeps_sentinel),
        )
        labels.warnings.insert(0, amounts_warning(labels.target.feature.name, n_values))
    return labels, inputs


def _is_real_value(source: TrainingTable, number: float) -> bool:
    """Whether the features predict this value of the target, as they would a total loss."""
    labels = source.learn_labels("regression", keeps_sentinel=True)
    learned, is_flagged = source.learn_columns(labels.rows, problems={}), labels.targets == number
    has_it_too = (learned.matrix[is_flagged] == number).any(axis=1)
    if has_it_too.mean() >= 0.5:
        return False  # Whatever failed to measure the target failed in other columns as well.
    return is_predicted(is_flagged, learned.features, learned.matrix)


def infer_inputs(
    source: TrainingTable, labels: Labels | None, problems: dict[str, BadInput] | None = None
) -> Inputs:
    """Run the steps of inference on the labelled rows, or on all. What the caller set holds.

    A column that cannot be read is raised, or put in `problems`.
    """
    rows, targets, is_class, of_target = None, None, False, None
    if labels is not None:
        rows, targets, target = labels.rows, labels.targets, labels.target
        is_class = target.classes is not None
        if target.sentinel is not None:
            of_target = Sentinel(target.sentinel, [target.feature.name])
    # 1. Each column's type. Identifiers and free text are left out.
    learned = source.learn_columns(rows, problems)
    # 2. Sentinels such as -999.
    sentinels = learned.take_sentinels(of_target, source.guesses_sentinels_in)
    of_sentinels = [each.warning() for each in sentinels] + learned.suspect_warnings()
    # 3. The group of rows that belong together.
    found = source.read_named_group(rows) or learned.take_group(targets, is_class)
    group, groups = found or (None, None)
    # 4. The column that the caller named as the time.
    times, of_times = source.read_times(learned, rows)
    warnings = [*learned.reasons_to_leave_out, *learned.warnings, *of_sentinels, *of_times]
    return Inputs(learned.features, learned.matrix, group, groups, times, warnings)


def with_other_table(
    dataset: Dataset, role: Literal["test", "validation"], table: Table, options: ReadOptions
) -> Dataset:
    """Add a labelled table to score on, or to prune on. It is read by the dataset's schema."""
    encoder = Encoder(dataset.schema, dataset.schema.features)
    labelled = encoder.encode_labelled(without_totals(table, options), options)
    warnings = dataset.warnings + [
        warning.model_copy(update={"message": f"In `{role}`: {warning.message}", "rows": None})
        for warning in labelled.warnings
    ]
    if role == "validation":
        return replace(dataset, warnings=warnings, validation=labelled.examples)
    return replace(
        dataset, warnings=warnings, test=labelled.examples, test_classes=labelled.classes
    )
