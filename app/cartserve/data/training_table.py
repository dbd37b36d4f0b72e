"""Turn a table to learn from into a schema and typed rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cartserve.data.cells.missing import Missing
from cartserve.data.column_types import LearnedColumn, learn_column
from cartserve.data.limits import Limits
from cartserve.data.options import ColumnOptions
from cartserve.data.table import Column, Table
from cartserve.data.targets import Target, label_column, learn_target, read_weights, rows_that_count
from cartserve.errors import BadInput, quoted
from cartserve.model.arrays import Floats, Ints
from cartserve.model.job import Examples
from cartserve.model.report import Notice
from cartserve.model.schema import Feature, Schema, Task

Choice = TypeVar("Choice")

_MOST_REASONS = 3


@dataclass(frozen=True, eq=False)
class Labels:
    """The rows that count (None for all), with their targets and weights."""

    target: Target
    rows: Ints | None
    targets: Floats
    weights: Floats | None
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class LearnedFeatures:
    features: list[Feature]
    matrix: Floats
    """Shape (n_rows, n_features)."""
    notices: list[Notice]


class TrainingTable:
    """A table, with the caller's choices matched to its own column names."""

    def __init__(self, table: Table, options: ColumnOptions, limits: Limits) -> None:
        limits.check_table(len(table), len(table.names))
        self._table, self._options, self._limits = table, options, limits
        self.label = self._find_label()
        self._types = self._by_column(options.column_types or {}, "column_types")
        self._cases = self._by_column(options.case_sensitive or {}, "case_sensitive")
        self._weight = None if options.weight is None else self._find(options.weight, "weight")
        in_table = self.label.name if self.label is not None and table.labels is None else None
        ignored = {self._find(name, "ignore") for name in options.ignore or []}
        if in_table is not None and in_table in (self._weight, *ignored):
            raise BadInput(
                f"The target {quoted(in_table)} cannot also be ignored or be the weight.",
                field="target",
            )
        self._inputs = [name for name in table.names if name != in_table]
        self.offered = [name for name in self._inputs if name not in {self._weight, *ignored}]

    def learn_labels(self, task: Task | None) -> Labels:
        table, options, label = self._table, self._options, self.label
        if label is None:
            raise BadInput("Name the label column in `target`, or send `y`.", field="target")
        weights = None
        if self._weight is not None:
            missing = Missing.of(options.missing_values, table.typed)
            weights = read_weights(table.column(self._weight), missing, options)
        # A row of weight 0 is as good as absent, so it must not even bring a class.
        weighed = None if weights is None or not weights.any() else np.flatnonzero(weights)
        target = learn_target(
            label.take(weighed),
            task,
            self._types.get(label.name),
            self._cases.get(label.name),
            options,
            self._limits,
        )
        targets = np.zeros(len(table))
        targets[slice(None) if weighed is None else weighed] = target.values
        rows, notices = rows_that_count(label, targets, weights)
        kept = slice(None) if rows is None else rows
        weights = None if weights is None else weights[kept]
        return Labels(target, rows, targets[kept], weights, target.notices + notices)

    def learn_features(self, rows: Ints | None = None) -> LearnedFeatures:
        """From these rows, or from all."""
        n_rows = len(self._table) if rows is None else len(rows)
        matrix = np.empty((n_rows, len(self.offered)), order="F")
        features: list[Feature] = []
        reasons_to_leave_out, notices = [], []
        for name in self.offered:
            learned = self.learn_one(name, rows)
            if learned.feature is None:
                reasons_to_leave_out += learned.notices
                continue
            matrix[:, len(features)] = learned.values
            features.append(learned.feature)
            notices += learned.notices
        if not features:
            reasons = "".join(f" {each.message}" for each in reasons_to_leave_out[:_MOST_REASONS])
            raise BadInput(f"No column is left to learn from.{reasons}", field=self._table.field)
        return LearnedFeatures(features, matrix[:, : len(features)], reasons_to_leave_out + notices)

    def learn(self, task: Task | None) -> tuple[Schema, Examples, list[Notice]]:
        labels = self.learn_labels(task)
        learned = self.learn_features(labels.rows)
        schema = Schema(
            task=labels.target.task,
            target=labels.target.feature,
            classes=labels.target.classes,
            features=learned.features,
            input_columns=self._inputs,
            weight=self._weight,
            missing_values=self._options.missing_values,
        )
        examples = Examples(learned.matrix, labels.targets, labels.weights)
        return schema, examples, [*self._table.notices, *labels.notices, *learned.notices]

    def learn_one(self, name: str, rows: Ints | None) -> LearnedColumn:
        column = self._table.column(name).take(rows)
        return learn_column(column, self._options, self._types.get(name), self._cases.get(name))

    def _find_label(self) -> Column | None:
        table, name = self._table, self._options.target
        if table.labels is None:
            return None if name is None else label_column(table, name, "the `target`")
        if name is None:
            name = "y" if table.lookup("y") is None else "target"
        if table.lookup(name) is not None:
            raise BadInput(
                f"The labels come as `y`, yet `X` has a column {quoted(name)} too.", field="target"
            )
        return label_column(table, name, "the `target`")

    def _find(self, name: str, field: str) -> str:
        if self.label is not None and name == self.label.name and field != "weight":
            return name
        return self._table.find(name, f"named in `{field}`", field)

    def _by_column(self, choices: Mapping[str, Choice], field: str) -> dict[str, Choice]:
        return {self._find(name, field): choice for name, choice in choices.items()}
