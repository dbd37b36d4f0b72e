"""Every guess about an opened table to learn from, as one list of steps.

What the caller set holds. Each step adds the findings that say what it decided.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label, category_key
from cartserve.data.features import LearnedFeatures
from cartserve.data.inference.changes import changes_from
from cartserve.data.inference.odd_labels import extreme_target_warnings, rare_class_warnings
from cartserve.data.inference.rows import without_totals
from cartserve.data.inference.sentinels import Sentinel
from cartserve.data.inference.target_evidence import FEWEST_AMOUNTS, are_amounts, is_predicted
from cartserve.data.limits import Limits
from cartserve.data.options import DatasetOptions
from cartserve.data.precedent import as_earlier
from cartserve.data.table import Table
from cartserve.data.targets import taken_as_amounts
from cartserve.data.training_table import Labels, TrainingTable
from cartserve.datasets.dataset import as_groups, taken_as_group
from cartserve.errors import BadInput
from cartserve.params.base import task_of
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.findings import Finding, Topic, warnings_of
from cartserve.reports.warnings import ReportedWarning


@dataclass(eq=False)
class TableReading:
    """A table, and all that the steps so far have made of it."""

    source: TrainingTable
    hyperparameters: Hyperparameters
    problems: dict[str, BadInput] | None
    """Takes each column that cannot be read, for a preview. Without it, the first is raised."""
    labels: Labels | None = None
    """None in a preview without a target."""
    keeps_sentinel: bool = False
    columns: LearnedFeatures = field(init=False)
    group: str | None = None
    groups: Ints | None = None
    times: Floats | None = None
    positive_class: Label | None = None
    """If it is None, training takes the rarer of two classes."""
    cautions: list[ReportedWarning] = field(default_factory=list)
    """The warnings that come with no decision."""

    @property
    def rows(self) -> Ints | None:
        """Those that count, unless all do."""
        return None if self.labels is None else self.labels.rows

    @property
    def findings(self) -> list[Finding]:
        return [
            *self.source.options.findings(),
            *self.source.table.findings,
            *(self.labels.findings if self.labels else []),
            *self.columns.reasons_to_leave_out,
            *self.columns.findings,
        ]

    @property
    def warnings(self) -> list[ReportedWarning]:
        return warnings_of(self.findings) + self.cautions


def read_table(
    table: Table,
    options: DatasetOptions,
    limits: Limits,
    hyperparameters: Hyperparameters | None = None,
    problems: dict[str, BadInput] | None = None,
) -> TableReading:
    """Leave out the table's totals, and run the steps on the rest."""
    limits.check_table(len(table), len(table.names))
    source = TrainingTable(without_totals(table, options), options, limits)
    reading = TableReading(source, hyperparameters or Hyperparameters(), problems)
    for step in _STEPS:
        step(reading)
    return reading


def _read_labels(reading: TableReading) -> None:
    source = reading.source
    if source.label is None and reading.problems is not None:
        return
    task = source.options.task or task_of(reading.hyperparameters.get("criterion"))
    reading.labels = source.learn_labels(task)
    sentinel = reading.labels.target.sentinel
    if sentinel is not None and _is_real_value(source, sentinel):
        reading.labels, reading.keeps_sentinel = source.learn_labels(task, True), True


def _is_real_value(source: TrainingTable, number: float) -> bool:
    """Whether the features predict this value of the target, as they would a total loss."""
    labels = source.learn_labels("regression", keeps_sentinel=True)
    learned, is_flagged = source.learn_columns(labels.rows, problems={}), labels.targets == number
    has_it_too = (learned.matrix[is_flagged] == number).any(axis=1)
    if has_it_too.mean() >= 0.5:
        return False  # Whatever failed to measure the target failed in other columns as well.
    return is_predicted(is_flagged, learned.features, learned.matrix)


def _read_columns(reading: TableReading) -> None:
    """Give each column its type. Identifiers are left out."""
    reading.columns = reading.source.learn_columns(reading.rows, reading.problems)


def _find_sentinels(reading: TableReading) -> None:
    columns, target = reading.columns, reading.labels.target if reading.labels else None
    known = [Sentinel(number, []) for number in reading.source.table.precedent.sentinels()]
    if target is not None and target.sentinel is not None:
        known.append(Sentinel(target.sentinel, [target.feature.name]))
    sentinels = columns.take_sentinels(known, reading.source.guesses_sentinels_in)
    columns.findings += [each.finding() for each in sentinels] + columns.suspect_findings()


def _find_group(reading: TableReading) -> None:
    """An identifier that is left out anyway keeps its rows together. Training judges any other."""
    source, labels, columns = reading.source, reading.labels, reading.columns
    if named := source.read_named_group(reading.rows):
        reading.group, reading.groups = named
        if source.options.group is None:
            columns.findings.append(as_earlier(Topic.ROLE, "group", reading.group))
        return
    is_class = labels is not None and labels.target.classes is not None
    features, precedent = {each.name for each in columns.features}, source.table.precedent
    for found in columns.find_identifiers(labels.targets if labels else None, is_class):
        if found.name not in features and reading.group is None:
            reading.group, reading.groups = found.name, as_groups(found.codes)
            why = "it is left out as an identifier"
            columns.findings.append(taken_as_group(found.name, found.codes, why))
        elif features > {found.name} and precedent.feature(found.name) is None:
            columns.findings.append(found.finding())


def _read_times(reading: TableReading) -> None:
    reading.times, findings = reading.source.read_times(reading.columns, reading.rows)
    reading.columns.findings += findings


def _settle_task(reading: TableReading) -> None:
    """A few whole numbers were taken as classes. The features can show them to be amounts."""
    labels, options, columns = reading.labels, reading.source.options, reading.columns
    if labels is None or not labels.target.are_classes_guessed:
        return
    n_values, class_weight = (
        len(labels.target.classes or []),
        reading.hyperparameters.get("class_weight"),
    )
    for_classes = (options.costs, options.threshold, options.positive_class, class_weight)
    if n_values < FEWEST_AMOUNTS or any(setting is not None for setting in for_classes):
        return
    if are_amounts(labels.targets.astype(np.int64), columns.features, columns.matrix):
        reading.labels = reading.source.learn_labels("regression", reading.keeps_sentinel)
        reading.labels.findings.insert(0, taken_as_amounts(labels.target.feature.name, n_values))


def _settle_positive_class(reading: TableReading) -> None:
    """It stays the earlier model's, although the other class may have become the rarer."""
    labels, options = reading.labels, reading.source.options
    reading.positive_class = options.positive_class
    needs_it_named = options.threshold is not None or reading.hyperparameters.get("monotonic")
    if labels is None or options.positive_class is not None or needs_it_named:
        return
    target, classes = labels.target.feature, labels.target.classes or []
    earlier = reading.source.table.precedent.value(Topic.POSITIVE_CLASS, target.name)
    key = None if earlier is None else category_key(earlier, target.case_sensitive)
    if len(classes) == 2 and key in target.code_by_key:
        reading.positive_class = classes[target.code_by_key[key]]
        labels.findings.append(
            as_earlier(Topic.POSITIVE_CLASS, reading.positive_class, target.name)
        )


def _check_labels(reading: TableReading) -> None:
    labels, label = reading.labels, reading.source.label
    if labels is None or label is None:
        return
    if labels.target.task == "regression":
        column = label.take(labels.rows)
        reading.cautions += extreme_target_warnings(column, labels.targets, labels.weights)
    else:
        reading.cautions += rare_class_warnings(labels.target.feature, labels.targets)


def _compare_with_precedent(reading: TableReading) -> None:
    target = reading.labels.target if reading.labels else None
    reading.cautions += changes_from(reading.source, reading.columns.features, target)


def _learn_words(reading: TableReading) -> None:
    """It comes last, since the matrix is then wider than the features. A preview needs none."""
    if reading.problems is None:
        reading.source.add_words(reading.columns, reading.rows)


_STEPS: tuple[Callable[[TableReading], None], ...] = (
    _read_labels,
    _read_columns,
    _find_sentinels,
    _find_group,
    _read_times,
    _settle_task,
    _settle_positive_class,
    _check_labels,
    _compare_with_precedent,
    _learn_words,
)
