"""The label column and the weight column."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import polars as pl

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import HEAVIEST_WEIGHT, LARGEST_NUMBER, LIGHTEST_WEIGHT, MOST_CLASSES
from cartserve.basics.labels import EXACT_UP_TO, Label, Task, category_key, whole_if_can
from cartserve.data.cells.categories import learn_categories, read_categories
from cartserve.data.cells.missing import Missing, markers_among_labels
from cartserve.data.cells.numbers import Numbers, scan_numbers
from cartserve.data.column_types import STRAY_REMEDY, holds_numbers
from cartserve.data.inference.sentinels import find_sentinel, kept_as_number, may_be_top_code
from cartserve.data.limits import Limits
from cartserve.data.options import ReadOptions
from cartserve.data.precedent import as_earlier
from cartserve.data.table import Column, Table
from cartserve.errors import BadInput, OverLimit, counted, listed, quoted
from cartserve.model.schema import DURATION, FRACTION, UNSEEN, ColumnType, Feature, Schema
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

_MOST_GUESSED_CLASSES = 20
_MOST_SPELLINGS_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class Target:
    """`values` are numbers or class indexes, with NaN for a row without a label."""

    task: Task
    feature: Feature
    classes: list[Label] | None
    values: Floats
    findings: list[Finding]
    sentinel: float | None = None
    """A number that was guessed to stand for missing."""

    @property
    def are_classes_guessed(self) -> bool:
        return any(each.warning == WarningCode.TASK_GUESSED for each in self.findings)


def label_column(table: Table, name: str, role: str) -> Column:
    if table.labels is not None:
        return Column(name, table.labels, table)
    return table.column(table.find(name, role, field="target"))


def learn_target(
    column: Column,
    missing: Missing,
    task: Task | None,
    declared: ColumnType | None,
    case_sensitive: bool | None,
    options: ReadOptions,
    limits: Limits,
    guesses_sentinel: bool,
) -> Target:
    if declared in ("datetime", "text") or (declared, task) == ("category", "regression"):
        raise BadInput(f"The target cannot be a {declared} for this task.", field="column_types")
    # Typed labels of text or booleans are classes, so they are not even scanned for numbers.
    is_typed_text = column.table.typed and not column.kinds & {int, float} and column.kinds
    skips_scan = is_typed_text and task != "regression" and declared != "number"
    numbers = Numbers(np.empty(0)) if skips_scan else scan_numbers(column, missing, options.decimal)
    if task == "regression" or declared:
        numeric = declared != "category"
    elif column.table.typed and (task or not column.kinds & {int, float}):
        numeric = column.kinds <= {int, float}
    else:
        numeric = holds_numbers(column, numbers, is_target=True) and not _are_named_steps(numbers)
    findings: list[Finding] = []
    markers: list[Label] | None = None
    guessed = None
    if numeric:
        values = numbers.checked(column, STRAY_REMEDY)
        findings += [numbers.finding] if numbers.finding else []
        if (sentinel := find_sentinel(values)) is not None:
            if guesses_sentinel and not may_be_top_code(sentinel, values):
                markers, guessed = [whole_if_can(sentinel)], sentinel
                missing, values = (
                    missing.plus(markers),
                    np.where(values == sentinel, np.nan, values),
                )
            else:
                findings.append(kept_as_number(column.name, sentinel, values))
        may_be_classes = task is None and not declared and numbers.unit != DURATION
        earlier = column.table.precedent.value(Topic.TASK, column.name)
        if may_be_classes and earlier in get_args(Task) and not (np.floor(values) < values).any():
            task = earlier
            findings.append(as_earlier(Topic.TASK, task, column.name))
        elif may_be_classes and (n_levels := _count_few_whole(values)) is not None:
            task = "classification"
            findings.append(
                column.finding(
                    Topic.TASK,
                    task,
                    f"{quoted(column.name)} holds {n_levels} different whole numbers, which "
                    "are taken as classes. Set `task` to `regression` to predict a number.",
                    WarningCode.TASK_GUESSED,
                )
            )
        if task != "classification":
            feature = Feature(
                name=column.name,
                type="number",
                decimal=numbers.decimal,
                missing_values=markers,
                unit=numbers.unit,
            )
            return Target("regression", feature, None, _bounded(column, values), findings, guessed)
        column = _as_number_labels(column, values)

    # Merging spellings is slow, so a column with far too many is refused before that.
    _check_class_count(column, len(column.distinct[0]) // _MOST_SPELLINGS_PER_CLASS, limits)
    if not column.table.typed:
        column = _as_boolean_labels(column, missing)
        markers = markers or markers_among_labels(column.distinct[0]) or None
        missing = missing.plus(markers)
    found = learn_categories(column, missing, case_sensitive)
    _check_class_count(column, len(found.labels), limits)
    findings += found.findings
    feature = found.feature.model_copy(
        update={"missing_values": markers, "unit": numbers.unit if numeric else None}
    )
    return Target("classification", feature, found.labels, found.codes, findings, guessed)


def _count_few_whole(values: Floats) -> int | None:
    """The number of different values, if they are whole and few enough to be classes."""
    levels = np.unique(values[~np.isnan(values)])
    are_few_whole = len(levels) <= _MOST_GUESSED_CLASSES and (levels == levels.round()).all()
    return len(levels) if are_few_whole else None


def _are_named_steps(numbers: Numbers) -> bool:
    """A few labels such as `3 stars` and `4 stars` are classes, and keep their words."""
    has_word = numbers.unit not in (None, FRACTION, DURATION) and any(
        map(str.isalpha, numbers.unit or "")
    )
    return has_word and len(np.unique(numbers.values)) <= _MOST_GUESSED_CLASSES


def read_target(column: Column, schema: Schema, missing: Missing, options: ReadOptions) -> Target:
    """Labels by a model's classes. A label that it never met becomes one more class."""
    classes, target = schema.classes, schema.target
    if classes is None or all(type(label) in (int, float) for label in classes):
        values = scan_numbers(column, missing, options.decimal, target).checked(column)
        if classes is None:
            return Target("regression", target, None, _bounded(column, values), [])
        column = _as_number_labels(column, values)
    elif schema.label_type is bool:
        column = _as_boolean_labels(column, missing)
    if not column.table.typed:
        words = markers_among_labels([*column.distinct[0], *classes])
        missing = missing.plus(
            [each for each in words if category_key(each) not in target.code_by_key]
        )
    codes, findings = read_categories(column, target, missing), []
    unseen = np.flatnonzero(codes == UNSEEN)
    if len(unseen):
        new = learn_categories(column.take(unseen), missing, target.case_sensitive)
        if len(new.labels) > MOST_CLASSES:
            raise column.refuse(int(unseen[0]), "is one of very many labels that the model lacks.")
        codes[unseen] = len(classes) + new.codes
        classes = classes + new.labels
        message = f"The model never met the labels {listed(new.labels)}; those rows count as wrong."
        findings.append(column.finding(Topic.TYPE, "category", message, WarningCode.UNSEEN_LABEL))
    return Target("classification", target, classes, codes, findings)


def read_weights(column: Column, missing: Missing, options: ReadOptions) -> Floats:
    weights = scan_numbers(column, missing, options.decimal).checked(column)
    bad = ~((weights == 0) | ((weights >= LIGHTEST_WEIGHT) & (weights <= HEAVIEST_WEIGHT)))
    if bad.any():
        problem = f"is not a weight: 0, or a number from {LIGHTEST_WEIGHT} to {HEAVIEST_WEIGHT}."
        raise column.refuse(int(bad.argmax()), problem)
    return weights


def rows_that_count(
    label: Column, targets: Floats, weights: Floats | None
) -> tuple[Ints | None, list[Finding]]:
    """Those with a label and a weight; None if that is all of them."""
    kept, findings, table = ~np.isnan(targets), [], label.table
    if not kept.all():
        rows = counted((~kept).sum(), "row", "rows")
        message = f"What has no label is left out: {rows} of `{table.field}`."
        findings.append(
            label.finding(
                Topic.ROWS_LEFT_OUT, int((~kept).sum()), message, WarningCode.MISSING_LABELS
            )
        )
    if weights is not None:
        kept &= weights > 0
    if not kept.any():
        weighed = "" if weights is None else " and a weight above 0"
        raise BadInput(
            f"No row of `{table.field}` has a label in {quoted(label.name)}{weighed}.",
            field=table.field,
            column=label.name,
        )
    return (None if kept.all() else np.flatnonzero(kept)), findings


def _as_number_labels(column: Column, values: Floats) -> Column:
    """Text such as `1`, `1.0` and `1,0` becomes the label 1."""
    if str not in column.kinds:
        return column
    present = values[~np.isnan(values)]
    if (np.abs(present) >= EXACT_UP_TO).any():
        return column
    labels = pl.Series(values, nan_to_null=True)
    whole = (present == present.round()).all()
    return replace(column, cells=labels.cast(pl.Int64) if whole else labels)


def _as_boolean_labels(column: Column, missing: Missing) -> Column:
    """Text that is all `true` and `false` becomes those labels."""
    cells, cell_of_row = column.distinct
    keys = ["" if cell is None else category_key(cell) for cell in cells]
    if set(keys) - missing.among_numbers - {"true", "false"} or not {"true", "false"} & set(keys):
        return column
    labels = pl.Series([{"true": True, "false": False}.get(key) for key in keys], dtype=pl.Boolean)
    return replace(column, cells=labels.gather(cell_of_row))


def _bounded(column: Column, values: Floats) -> Floats:
    huge = np.abs(values) > LARGEST_NUMBER
    if huge.any():
        raise column.refuse(int(huge.argmax()), f"is beyond the largest target, {LARGEST_NUMBER}.")
    return values


def _check_class_count(column: Column, count: int, limits: Limits) -> None:
    if count > limits.max_classes:
        raise OverLimit(
            f"The target {quoted(column.name)} has over {limits.max_classes:,} classes, the limit "
            "(CARTSERVE_MAX_CLASSES). To predict a number, set `task` to `regression`.",
            column=column.name,
        )


def taken_as_amounts(name: str, n_values: int) -> Finding:
    message = (
        f"{quoted(name)} holds {n_values} different whole numbers. Neighbouring ones go together, "
        "so they are taken as amounts. Set `task` to `classification` to predict classes."
    )
    return Finding(
        topic=Topic.TASK,
        value="regression",
        evidence=message,
        column=name,
        warning=WarningCode.TASK_GUESSED,
    )
