"""Read a table to learn from. The service and the estimators both come through here."""

from dataclasses import dataclass, replace
from typing import Literal

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Task
from cartserve.data.encoding import Encoder
from cartserve.data.inference.totals import without_totals
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.data.table import Table
from cartserve.data.training_table import Labels, TrainingTable
from cartserve.errors import BadInput
from cartserve.jobs.dataset import Dataset, Examples
from cartserve.model.schema import Feature, Schema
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
    table: Table, options: DatasetOptions, limits: Limits, task: Task | None = None
) -> Dataset:
    """Learn the table's schema, and type its rows. `task` holds where the options name none."""
    source = open_training_table(table, options, limits)
    labels = source.learn_labels(options.task or task)
    inputs = infer_inputs(source, labels)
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


def infer_inputs(
    source: TrainingTable, labels: Labels | None, problems: dict[str, BadInput] | None = None
) -> Inputs:
    """Run the steps of inference on the labelled rows, or on all. What the caller set holds.

    A column that cannot be read is raised, or put in `problems`.
    """
    rows, target = (None, None) if labels is None else (labels.rows, labels.target.feature)
    # 1. Each column's type. Identifiers and free text are left out.
    learned = source.learn_columns(rows, problems)
    # 2. Sentinels such as -999.
    sentinels = learned.take_sentinels(target) if source.options.missing_values is None else []
    of_sentinels = [each.warning() for each in sentinels] + learned.suspect_warnings()
    # 3. The group of rows that belong together.
    group, groups = source.read_named_group(rows) or learned.take_group() or (None, None)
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
