"""A table to learn from, whose columns can be read one by one for the role that each has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from cartserve.basics.arrays import Floats, Ints, read_only
from cartserve.basics.labels import Label, Task
from cartserve.basics.sparse import dense, sparse_if_mostly_zeros, take_columns
from cartserve.data.cells.missing import Missing
from cartserve.data.cells.orders import learn_ordered
from cartserve.data.column_types import LearnedColumn, learn_column
from cartserve.data.features import LearnedFeatures
from cartserve.data.inference.groups import possible_group, read_groups
from cartserve.data.inference.vocabulary import learn_words
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions
from cartserve.data.plain_numbers import plain_features
from cartserve.data.precedent import NO_PRECEDENT
from cartserve.data.table import Column, Table
from cartserve.data.targets import Target, label_column, learn_target, read_weights, rows_that_count
from cartserve.data.threads import side_by_side
from cartserve.datasets.dataset import FEWEST_PARTS
from cartserve.errors import BadInput, counted, quoted
from cartserve.model.schema import ColumnType, Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

Choice = TypeVar("Choice")


@dataclass(frozen=True, eq=False)
class Labels:
    """The rows that count (None for all), with their targets and weights."""

    target: Target
    rows: Ints | None
    targets: Floats
    weights: Floats | None
    findings: list[Finding]


class TrainingTable:
    """A table, with the caller's choices matched to its own column names."""

    def __init__(self, table: Table, options: DatasetOptions, limits: Limits) -> None:
        self.table, self.options, self._limits = table, options, limits
        self.label = self._find_label()
        stated = table.category_names - {self.label.name if self.label else None}
        self._types: dict[str, ColumnType] = dict.fromkeys(stated, "category")
        self._types |= self._by_column(options.column_types or {}, "column_types")
        self._orders = self._find_orders()
        self._cases = self._by_column(options.case_sensitive or {}, "case_sensitive")
        self._markers = self._by_column(options.markers_by_column, "missing_values")
        self.weight = self._find_role(options.weight, "weight")
        self.group = self._find_role(options.group, "group")
        self.time = self._find_role(options.time, "time")
        in_table = self.label.name if self.label is not None and table.labels is None else None
        ignored = {self._find(name, "ignore") for name in options.ignore or []}
        if in_table is not None and in_table in (self.weight, self.group, self.time, *ignored):
            raise BadInput(
                f"The target {quoted(in_table)} cannot also be ignored, or be the weight, the "
                "group or the time.",
                field="target",
            )
        earlier_group = table.precedent.found_group()
        if earlier_group is not None and self.group is None and not options.independent_rows:
            taken = {in_table, self.weight, self.time, *ignored, *self._types, *self._orders}
            self.group = name if (name := table.lookup(earlier_group)) not in taken else None
        self.input_columns = [name for name in table.names if name != in_table]
        no_features = {self.weight, self.group, *ignored}
        self.offered = [name for name in self.input_columns if name not in no_features]

    def learn_labels(self, task: Task | None, keeps_sentinel: bool = False) -> Labels:
        table, options, label = self.table, self.options, self.label
        if label is None:
            raise BadInput("Name the label column in `target`, or send `y`.", field="target")
        weights = table.weights
        if self.weight is not None:
            weights = read_weights(table.column(self.weight), self._missing(self.weight), options)
        # A row of weight 0 is as good as absent, so it must not even bring a class.
        weighed = None
        if weights is not None and weights.any() and not weights.all():
            weighed = np.flatnonzero(weights)
        target = learn_target(
            label.take(weighed),
            self._missing(label.name),
            task,
            self._types.get(label.name),
            self._cases.get(label.name),
            options,
            self._limits,
            guesses_sentinel=not keeps_sentinel and self.guesses_sentinels_in(label.name),
        )
        target = replace(target, feature=self._with_markers(target.feature))
        targets = np.zeros(len(table))
        targets[slice(None) if weighed is None else weighed] = target.values
        rows, findings = rows_that_count(label, targets, weights)
        kept = slice(None) if rows is None else rows
        targets, weights = targets[kept], None if weights is None else weights[kept]
        return Labels(target, rows, targets, weights, target.findings + findings)

    def learn_columns(
        self, rows: Ints | None, problems: dict[str, BadInput] | None = None
    ) -> LearnedFeatures:
        """Learn each offered column by itself. A bad one is raised, or put in `problems`."""
        table, n_rows = self.table, len(self.table if rows is None else rows)
        looks_for_groups = self.group is None and not self.options.independent_rows
        is_first = table.precedent is NO_PRECEDENT
        is_as_sent = n_rows and self.offered and self.options.missing_values is None and is_first
        numbers = table.as_numbers() if is_as_sent or table.is_sparse else None
        if numbers is not None:
            numbers = sparse_if_mostly_zeros(numbers if rows is None else numbers[rows])
        plain = plain_features(table, numbers) if numbers is not None and is_as_sent else {}

        def learn(name: str) -> LearnedColumn | Feature:
            if name in plain and not self._is_declared(name):
                return plain[name]
            try:
                return self.learn_one(name, rows, looks_for_groups)
            except BadInput as error:
                if problems is None:
                    raise
                problems[name] = error
                return LearnedColumn(None, np.empty(0))

        if isinstance(numbers, np.ndarray):
            numbers = read_only(numbers)  # It may be the caller's.
        positions = [table.positions[name] for name in self.offered]
        sent = None if numbers is None else take_columns(numbers, positions)
        columns = side_by_side(learn, self.offered, 0 if plain else n_rows)
        return LearnedFeatures.collect(columns, (n_rows, len(positions)), sent)

    def guesses_sentinels_in(self, name: str) -> bool:
        return self.options.guesses_sentinels(self._markers.get(name))

    def read_named_group(self, rows: Ints | None) -> tuple[str, Ints] | None:
        """The group that the caller or the precedent named, and each row's code in it."""
        if (name := self.group) is None:
            return None
        return name, read_groups(self.table.column(name).take(rows), self._missing(name))

    def learn_one(self, name: str, rows: Ints | None, may_be_group: bool = False) -> LearnedColumn:
        column = self.table.column(name).take(rows)
        learned = self._learn_cells(column)
        if learned.feature is not None:
            learned = replace(learned, feature=self._with_markers(learned.feature))
        if may_be_group and not (self._is_declared(name) or name == self.time):
            group = possible_group(column, learned.feature, learned.values, self._missing(name))
            return replace(learned, possible_group=group)
        return learned

    def add_words(self, learned: LearnedFeatures, rows: Ints | None) -> None:
        """Give the features their words, and the matrix the cells that hold them."""
        word_cells = []
        for index, feature in enumerate(learned.features):
            if feature.type == "text" or (feature.is_nominal and len(feature.categories) > 2):
                column, missing = self.table.column(feature.name), self._missing(feature.name)
                if found := learn_words(feature, column.take(rows), missing, learned.matrix):
                    learned.features[index] = found[0]
                    word_cells.append(found[1])
        if word_cells:
            learned.matrix = np.hstack([dense(learned.matrix), *word_cells])

    def read_times(
        self, learned: LearnedFeatures, rows: Ints | None
    ) -> tuple[Floats | None, list[Finding]]:
        if (name := self.time) is None:
            return None, []
        index = next((i for i, each in enumerate(learned.features) if each.name == name), None)
        if index is not None:
            feature, times = learned.features[index], learned.matrix[:, index].copy()
        else:  # It is no feature, but still orders the rows.
            alone = self._learn_cells(self.table.column(name).take(rows), keep=True)
            assert alone.feature is not None
            feature, times = alone.feature, alone.values
        return times, check_times(feature, times)

    def _learn_cells(self, column: Column, keep: bool = False) -> LearnedColumn:
        name = column.name
        missing, case_sensitive = self._missing(name), self._cases.get(name)
        if name in self._orders:
            found = learn_ordered(column, self._orders[name], missing, case_sensitive)
            return LearnedColumn(found.feature, found.codes, found.findings)
        declared = self._types.get(name)
        return learn_column(column, missing, self.options, declared, case_sensitive, keep)

    def _is_declared(self, name: str) -> bool:
        return name in self._types or name in self._orders

    def _find_orders(self) -> dict[str, list[Label]]:
        """The caller's orders, and the table's own for the columns that stay categories."""
        given = self._by_column(self.options.ordered or {}, "ordered")
        for name in (name for name, levels in given.items() if levels):
            if self.label is not None and name == self.label.name:
                problem = "the target. Only a feature can have an order"
            elif (kind := self._types.get(name, "category")) != "category":
                problem = f"a {kind} by `column_types`. Only categories can be given an order"
            else:
                continue
            raise BadInput(
                f"`ordered` names {quoted(name)}, which is {problem}.", field="ordered", column=name
            )
        return {
            name: levels
            for name, levels in (dict(self.table.stated_orders()) | given).items()
            if levels and self._types.get(name, "category") == "category"
        }

    def _missing(self, name: str) -> Missing:
        listed = [*(self.options.shared_markers or []), *self._markers.get(name, [])]
        return Missing.of(listed, self.table.typed)

    def _with_markers(self, feature: Feature) -> Feature:
        if not (listed := self._markers.get(feature.name)):
            return feature
        markers = [*listed, *(feature.missing_values or [])]
        return feature.model_copy(update={"missing_values": markers})

    def _find_label(self) -> Column | None:
        table, name = self.table, self.options.target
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
        return None if name is None else self.table.find(name, f"named in `{field}`", field)

    def _find(self, name: str, field: str) -> str:
        if self.label is not None and name == self.label.name:
            return name
        return self.table.find(name, f"named in `{field}`", field)

    def _by_column(self, choices: Mapping[str, Choice], field: str) -> dict[str, Choice]:
        return {self._find(name, field): choice for name, choice in choices.items()}


def check_times(feature: Feature, times: Floats) -> list[Finding]:
    name, is_missing = feature.name, np.isnan(times)
    if feature.is_nominal or feature.type == "text":
        problem = "must hold dates or numbers, not text or categories without an order"
    elif (count := len(np.unique(times[~is_missing]))) < FEWEST_PARTS:
        problem = (
            f"has {count} different values, too few dates to split by. It takes {FEWEST_PARTS}"
        )
    elif is_missing.any():
        rows = counted(is_missing.sum(), "row counts", "rows count")
        message = f"{rows} as the earliest, for having no {quoted(name)}."
        return [
            Finding(
                topic=Topic.MISSING,
                value=None,
                evidence=message,
                column=name,
                warning=WarningCode.MISSING_TIMES,
            )
        ]
    else:
        return []
    raise BadInput(f"The `time` {quoted(name)} {problem}.", field="time", column=name)
