"""Read a table to learn from. The service and the estimators both come through here."""

from dataclasses import replace
from typing import Literal

from cartserve.data.encoding import Encoder
from cartserve.data.inference.rows import without_totals
from cartserve.data.inference.steps import read_table
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions, ReadOptions
from cartserve.data.table import Table
from cartserve.datasets.dataset import Dataset, Examples
from cartserve.errors import BadInput
from cartserve.model.schema import Schema
from cartserve.params.base import Params
from cartserve.params.hyperparameters import Hyperparameters

_MOST_REASONS = 3


def read_dataset(
    table: Table, options: DatasetOptions, limits: Limits, params: Params | None = None
) -> Dataset:
    """Learn the table's schema, and type its rows. The `params` can tell which task is meant."""
    given = None if params is None else Hyperparameters.of(params)
    reading = read_table(table, options, limits, given)
    source, labels, columns = reading.source, reading.labels, reading.columns
    assert labels is not None
    if not columns.features:
        reasons = [f" {each.evidence}" for each in columns.reasons_to_leave_out[:_MOST_REASONS]]
        raise BadInput(f"No column is left to learn from.{''.join(reasons)}", field=table.field)
    schema = Schema(
        task=labels.target.task,
        target=labels.target.feature,
        classes=labels.target.classes,
        features=columns.features,
        input_columns=source.input_columns,
        weight=source.weight,
        missing_values=options.shared_markers,
        group=reading.group,
        time=source.time,
        independent_rows=options.independent_rows,
        costs=options.costs,
        threshold=options.threshold,
        positive_class=reading.positive_class,
    )
    examples = Examples(
        columns.matrix, labels.targets, labels.weights, reading.groups, reading.times
    )
    return Dataset(schema, examples, reading.warnings, reading.findings)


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
