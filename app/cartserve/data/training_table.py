"""Turn a table to learn from into a schema and typed rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Task, numbers_among
from cartserve.data import sentinels
from cartserve.data.cells.missing import Missing
from cartserve.data.column_types import LearnedColumn, learn_column
from cartserve.data.extreme_targets import extreme_target_warnings
from cartserve.data.features import LearnedFeatures
from cartserve.data.groups import candidate_of, read_groups
from cartserve.data.limits import Limits
from cartserve.data.options import ColumnOptions
from cartserve.data.table import Column, Table
from cartserve.data.targets import Target, label_column, learn_target, read_weights, rows_that_count
from cartserve.data.time_column import check_times
from cartserve.errors import BadInput, quoted
from cartserve.jobs.dataset import Examples
from cartserve.model.schema import ColumnType, Feature, Schema
from cartserve.reports.warnings import ReportedWarning, WarningCode

Choice = TypeVar("Choice")

_MOST_REASONS = 3


@dataclass(frozen=True, eq=False)
class Labels:
    """The rows that count (None for all), with their targets and weights."""

    target: Target
    rows: Ints | None
    targets: Floats
    weights: Floats | None
    warnings: list[ReportedWarning]


@dataclass(frozen=True, eq=False)
class Inputs:
    """All but the labels. `matrix` has the shape (n_rows, n_features)."""

    features: list[Feature]
    matrix: Floats
    group: str | None
    groups: Ints | None
    time: str | None
    times: Floats | None
    warnings: list[ReportedWarning]


class TrainingTable:
    """A table, with the caller's choices matched to its own column names.

    `dtypes` are the types that a frame's columns have already. Their numbers are taken as they are.
    """

    def __init__(
        self,
        table: Table,
        options: ColumnOptions,
        limits: Limits,
        dtypes: Mapping[str, ColumnType] | None = None,
    ) -> None:
        limits.check_table(len(table), len(table.names))
        self._table, self._options, self._limits, self._dtypes = table, options, limits, dtypes
        self.label = self._find_label()
        self._types = self._by_column(options.column_types or {}, "column_types")
        self._cases = self._by_column(options.case_sensitive or {}, "case_sensitive")
        self._markers = self._by_column(options.markers_by_column, "missing_values")
        self._weight = self._find_role(options.weight, "weight")
        self._group = self._find_role(options.group, "group")
        self._time = self._find_role(options.time, "time")
        in_table = self.label.name if self.label is not None and table.labels is None else None
        ignored = {self._find(name, "ignore") for name in options.ignore or []}
        if in_table is not None and in_table in (self._weight, self._group, self._time, *ignored):
            raise BadInput(
                f"The target {quoted(in_table)} cannot also be ignored, or be the weight, the "
                "group or the time.",
                field="target",
            )
        self._inputs = [name for name in table.names if name != in_table]
        no_features = {self._weight, self._group, *ignored}
        self.offered = [name for name in self._inputs if name not in no_features]

    def learn(self, task: Task | None) -> tuple[Schema, Examples, list[ReportedWarning]]:
        labels = self.learn_labels(task)
        inputs = self.learn_inputs(labels)
        self.check_has_features(inputs)
        schema = Schema(
            task=labels.target.task,
            target=labels.target.feature,
            classes=labels.target.classes,
            features=inputs.features,
            input_columns=self._inputs,
            weight=self._weight,
            missing_values=self._options.shared_markers,
            group=inputs.group,
            time=inputs.time,
            independent_rows=self._options.independent_rows,
        )
        examples = Examples(
            inputs.matrix, labels.targets, labels.weights, inputs.groups, inputs.times
        )
        return schema, examples, [*self._table.warnings, *labels.warnings, *inputs.warnings]

    def learn_labels(self, task: Task | None) -> Labels:
        table, options, label = self._table, self._options, self.label
        if label is None:
            raise BadInput("Name the label column in `target`, or send `y`.", field="target")
        weights = None
        if self._weight is not None:
            weights = read_weights(table.column(self._weight), self._missing(self._weight), options)
        # A row of weight 0 is as good as absent, so it must not even bring a class.
        weighed = None if weights is None or not weights.any() else np.flatnonzero(weights)
        target = learn_target(
            label.take(weighed),
            self._missing(label.name),
            task,
            self._types.get(label.name),
            self._cases.get(label.name),
            options,
            self._limits,
        )
        target = replace(target, feature=self._with_markers(target.feature))
        targets = np.zeros(len(table))
        targets[slice(None) if weighed is None else weighed] = target.values
        rows, warnings = rows_that_count(label, targets, weights)
        kept = slice(None) if rows is None else rows
        targets, weights = targets[kept], None if weights is None else weights[kept]
        if target.task == "regression":
            warnings += extreme_target_warnings(label.take(rows), targets, weights)
        return Labels(target, rows, targets, weights, target.warnings + warnings)

    def learn_inputs(
        self, labels: Labels | None = None, problems: dict[str, BadInput] | None = None
    ) -> Inputs:
        """From the labelled rows, or from all. A bad column is raised, or put in `problems`."""
        rows = None if labels is None else labels.rows
        looks_for_groups = self._group is None and not self._options.independent_rows

        def learn(name: str) -> LearnedColumn:
            try:
                return self.learn_one(name, rows, looks_for_groups)
            except BadInput as error:
                if problems is None:
                    raise
                problems[name] = error
                return LearnedColumn(None, np.empty(0))

        learned = LearnedFeatures.collect(
            self.offered, len(self._table if rows is None else rows), learn
        )
        warnings = self._settle_sentinels(learned, labels)
        group, groups = self._group, None
        if group is not None:
            groups = read_groups(self._table.column(group).take(rows), self._missing(group))
        elif found := learned.take_group():
            group, groups = found
        times, time_warnings = self._read_times(learned, rows)
        warnings = [*learned.reasons_to_leave_out, *learned.warnings, *warnings, *time_warnings]
        return Inputs(learned.features, learned.matrix, group, groups, self._time, times, warnings)

    def check_has_features(self, inputs: Inputs) -> None:
        if not inputs.features:
            reasons = "".join(f" {each.message}" for each in inputs.warnings[:_MOST_REASONS])
            raise BadInput(f"No column is left to learn from.{reasons}", field=self._table.field)

    def learn_one(self, name: str, rows: Ints | None, may_be_group: bool = False) -> LearnedColumn:
        declared = self._types.get(name) or (self._dtypes or {}).get(name)
        if declared in (None, "number"):
            column = self._table.number_column(name, self._options.decimal).take(rows)
        else:
            column = self._table.column(name).take(rows)
        missing = self._missing(name)
        learned = learn_column(column, missing, self._options, declared, self._cases.get(name))
        if learned.feature is not None:
            learned = replace(learned, feature=self._with_markers(learned.feature))
        is_free_text = any(warning.code == WarningCode.FREE_TEXT for warning in learned.warnings)
        if may_be_group and name not in (*self._types, self._time) and not is_free_text:
            candidate = candidate_of(column, learned.feature, learned.values, missing)
            return replace(learned, group_candidate=candidate)
        return learned

    def _settle_sentinels(
        self, learned: LearnedFeatures, labels: Labels | None
    ) -> list[ReportedWarning]:
        """The target's stand-in is missing everywhere, as is one that several columns share."""
        if self._options.missing_values is not None or self._dtypes is not None:
            return learned.suspect_warnings()
        target = None if labels is None else labels.target.feature
        in_target = list(numbers_among(target.missing_values or [])) if target else []
        warnings = []
        for number in dict.fromkeys(
            in_target + sentinels.shared_sentinels(learned.suspects.values())
        ):
            holders = [target.name] if target and number in in_target else []
            warnings.append(
                sentinels.treated_warning(number, holders + learned.read_as_missing(number))
            )
        return warnings + learned.suspect_warnings()

    def _read_times(
        self, learned: LearnedFeatures, rows: Ints | None
    ) -> tuple[Floats | None, list[ReportedWarning]]:
        if (name := self._time) is None:
            return None, []
        index = next((i for i, each in enumerate(learned.features) if each.name == name), None)
        if index is not None:
            feature, times = learned.features[index], learned.matrix[:, index].copy()
        else:  # It is no feature, but still orders the rows.
            column = self._table.column(name).take(rows)
            alone = learn_column(
                column, self._missing(name), self._options, self._types.get(name), None, keep=True
            )
            assert alone.feature is not None
            feature, times = alone.feature, alone.values
        return times, check_times(feature, times)

    def _missing(self, name: str) -> Missing:
        listed = [*(self._options.shared_markers or []), *self._markers.get(name, [])]
        return Missing.of(listed, self._table.typed)

    def _with_markers(self, feature: Feature) -> Feature:
        if not (listed := self._markers.get(feature.name)):
            return feature
        markers = [*listed, *(feature.missing_values or [])]
        return feature.model_copy(update={"missing_values": markers})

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

    def _find_role(self, name: str | None, field: str) -> str | None:
        return None if name is None else self._table.find(name, f"named in `{field}`", field)

    def _find(self, name: str, field: str) -> str:
        if self.label is not None and name == self.label.name:
            return name
        return self._table.find(name, f"named in `{field}`", field)

    def _by_column(self, choices: Mapping[str, Choice], field: str) -> dict[str, Choice]:
        return {self._find(name, field): choice for name, choice in choices.items()}
