"""Examples to the rows that a learner takes, with the way to split them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import Label, label_text
from cartserve.basics.rounding import rounded
from cartserve.errors import BadInput
from cartserve.jobs.dataset import Examples
from cartserve.metrics.evaluation import baseline_prediction
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Feature, Schema
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.training.class_weights import training_weights
from cartserve.training.dependence.copies import Repeats, joined_groups
from cartserve.training.dependence.findings import Findings
from cartserve.training.dependence.frequencies import expanded, may_hold_counts
from cartserve.training.dependence.time_order import as_times, find_time_order
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets
from cartserve.training.sorting.training_rows import TrainingRows


@dataclass(frozen=True, eq=False)
class Setup:
    """All that is known of a table but its rows."""

    classes: list[Label] | None
    is_category: Flags
    features: list[Feature] = field(default_factory=list)
    """May be empty where all are numbers."""
    tie_ranks: Ints | None = None
    threads: int | None = None
    holds_rows_out: bool = True
    """Otherwise it does not matter which rows belong together."""
    independent_rows: bool = False
    rule: DecisionRule | None = None

    @classmethod
    def of(cls, schema: Schema, examples: Examples) -> Self:
        is_regression = schema.classes is None
        guess = baseline_prediction(examples.targets, examples.weights, is_regression)
        return cls(
            classes=schema.classes,
            is_category=np.array([each.type == "category" for each in schema.split_features]),
            features=schema.split_features,
            independent_rows=bool(schema.independent_rows),
            rule=None if is_regression else DecisionRule.of(schema, commonest=int(guess)),
        )


@dataclass(frozen=True, eq=False)
class Prepared:
    examples: Examples
    """The splitter's rows, with the weights that count in a score."""
    asked: Hyperparameters
    fold_maker: FoldMaker
    findings: Findings


def prepare_rows(examples: Examples, setup: Setup, asked: Hyperparameters) -> Prepared:
    """`asked.pruning` must be settled. Groups and times that the examples state always hold."""
    findings, (columns, targets) = Findings(), _sorted(examples, setup, asked)
    may_expand = setup.holds_rows_out and may_hold_counts(examples, asked)
    if may_expand and Repeats(columns, targets, examples.weights).is_frequency_table():
        examples, findings.is_frequency_table = expanded(examples), True
        columns, targets = _sorted(examples, setup, asked)

    may_depend = setup.holds_rows_out and not setup.independent_rows
    groups, scored, copies = examples.groups, examples, None
    if may_depend and not findings.is_frequency_table:
        copies = Repeats(columns, targets).find_copies()
    if copies is not None:
        findings.oversampling, stated = copies.class_weights, groups
        groups = copies.groups if groups is None else joined_groups(groups, copies.groups)
        if stated is None or groups.max() < stated.max():
            findings.n_copies = copies.n_copies
        if copies.class_weights is not None:
            scored = _reweighted(examples, copies.class_weights[targets.classes])
            if asked.pruning == "auto" and asked.class_weight is None:
                asked = asked.changed(class_weight=_by_label(copies.class_weights, setup.classes))
                findings.undid_oversampling = True

    weights = training_weights(asked, setup.classes, examples.targets, examples.weights)
    if weights is not None and not weights.any():
        raise BadInput("No row has both a weight and a class weight above zero.")
    times = None if examples.times is None else as_times(examples.times)
    fold_maker = FoldMaker(TrainingRows(columns, targets, weights, setup.rule), groups, times)
    if may_depend and times is None:
        findings.time_order = find_time_order(scored, setup.features, setup.classes, fold_maker)
    if findings.time_order is not None:
        fold_maker = replace(
            fold_maker, times=as_times(examples.features[:, findings.time_order.feature])
        )
    return Prepared(scored, asked, fold_maker, findings)


def _sorted(
    examples: Examples, setup: Setup, asked: Hyperparameters
) -> tuple[SortedColumns, Targets]:
    columns = SortedColumns(examples.features, setup.is_category, setup.tie_ranks, setup.threads)
    if setup.features:
        columns.info["is_date_part"] = [feature.part is not None for feature in setup.features]
    if limits := asked.monotonic:
        # Kernels limit the second class's probability, which falls as the first one's rises.
        sign = -1 if setup.rule and setup.rule.positive == 0 else 1
        columns.info["direction"] = [sign * limits.get(each.name, 0) for each in setup.features]
    return columns, Targets(examples.targets, len(setup.classes or []))


def _reweighted(examples: Examples, factors: Floats) -> Examples:
    weights = factors if examples.weights is None else factors * examples.weights
    return replace(examples, weights=weights)


def _by_label(class_weights: Floats, classes: list[Label] | None) -> dict[str, float]:
    pairs = zip(classes or [], class_weights.tolist(), strict=True)
    return {label_text(label): rounded(weight) for label, weight in pairs if weight != 1}
