"""The arrays that the kernels work on, since they allocate none themselves."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.basics.bounds import MOST_ROWS
from cartserve.params.tree import TreeParams
from cartserve.training.binned.kernels.layout import (
    BIN_VALUES,
    ENTROPY,
    FIRST_SUM,
    LIMITS,
    POISSON,
    ROUNDING,
    SCORING,
    SQUARES,
    Sample,
    Scan,
)
from cartserve.training.binned.screening import promising_columns
from cartserve.training.sorting.kernels.layout import Records
from cartserve.training.sorting.training_rows import TrainingRows

_MOST_CLASSES = 16
"""Past these, the rarest classes are taken for one."""
_KINDS = {"entropy": ENTROPY, "poisson": POISSON}


def weighted_rows(data: TrainingRows, rows: Ints) -> tuple[Ints, Floats]:
    """Those of the rows that have a weight, with weights whose mean is 1."""
    weights = data.weights_at(rows)
    if not weights.any():  # A fold can be left with none. Its rows then count alike.
        return rows, np.ones(len(rows))
    rows, weights = rows[weights > 0], weights[weights > 0] / weights.max()
    return rows, weights / weights.mean()


def binned_rows(
    data: TrainingRows,
    rows: Ints,
    params: TreeParams,
    weights: Floats,
    amounts: Floats,
    outputs: Ints,
    places: Ints | None = None,
) -> Sample:
    """With the coarse columns at these `places`, or else with all."""
    lightest = max(params.min_weight_fraction_leaf * (1 - ROUNDING), ROUNDING) * weights.sum()
    max_depth = params.max_depth if params.max_depth > 0 else MOST_ROWS
    limits = (max_depth, params.min_samples_split, params.min_samples_leaf, lightest)
    places = np.arange(len(data.coarse.made)) if places is None else places
    by_column = [data.coarse.made[place].by_row(len(data)).take(rows) for place in places]
    bins, columns = np.array(by_column).T.copy(), _laid_out(data.coarse.columns[places])
    return Sample(bins, columns, weights, amounts, outputs, np.array([limits], LIMITS))


def rows_with_targets(
    data: TrainingRows, params: TreeParams, rows: Ints, weights: Floats
) -> tuple[Sample, int]:
    """For a tree of constant leaves. It comes with the number of outputs."""
    if data.targets.is_regression:
        values, outputs = _scaled(data.targets.values[rows], params), np.zeros_like(rows)
    else:
        classes = data.targets.classes[rows]
        weights = weights * data.class_costs[classes]
        values, outputs = np.ones(len(rows)), _commonest_classes(classes, weights)
    amounts = weights * values
    places = promising_columns(data, rows, weights, amounts, outputs)
    table = binned_rows(data, rows, params, weights, amounts, outputs, places)
    return table, int(outputs.max()) + 1


def _scaled(targets: Floats, params: TreeParams) -> Floats:
    """So that neither a large offset nor a wild value can drown the rest."""
    if params.criterion == "absolute_error":  # Means of ranks follow the medians.
        ordered = np.sort(targets)
        targets = (ordered.searchsorted(targets) + ordered.searchsorted(targets, "right")) / 2
    if params.criterion != "poisson":
        targets = targets - np.median(targets)
    scaled: Floats = targets / (np.abs(targets).max() or 1.0)
    return scaled


def _commonest_classes(classes: Ints, weights: Floats) -> Ints:
    """Number the classes from 0 in their own order. The rarest of many share the last number."""
    totals = np.bincount(classes, weights, minlength=2)
    if len(totals) <= _MOST_CLASSES:
        return classes.astype(np.int64)
    kept = np.sort((-totals).argsort(kind="stable")[: _MOST_CLASSES - 1])
    numbers = np.full(len(totals), len(kept))
    numbers[kept] = np.arange(len(kept))
    return numbers[classes]


def new_scoring(params: TreeParams, error_weight: float) -> Records:
    kind = _KINDS.get(params.criterion, SQUARES)
    return np.array([(kind, error_weight, params.category_penalty, 0.0, 0.0)], SCORING)


def with_columns(table: Sample, kept: Ints) -> Sample:
    bins = np.ascontiguousarray(table.bins[:, kept])
    return table._replace(bins=bins, columns=_laid_out(table.columns[kept]))


def _laid_out(columns: Records) -> Records:
    columns = columns.copy()
    columns["first_cell"] = offsets(columns["n_bins"] + 1)[:-1]
    return columns


def new_histograms(table: Sample, count: int, n_outputs: int) -> Floats:
    return np.empty((count, int((table.columns["n_bins"] + 1).sum()), FIRST_SUM + n_outputs))


def new_scan(n_outputs: int) -> Scan:
    total, left = np.empty((2, FIRST_SUM + n_outputs))
    return Scan(np.empty(BIN_VALUES, dtype=np.int64), np.empty(BIN_VALUES), total, left)
