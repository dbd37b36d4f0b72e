"""The arrays that the kernels work on, since they allocate none themselves."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.basics.bounds import MOST_ROWS
from cartserve.params.tree import TreeParams
from cartserve.training.binned.kernels.layout import BIN_VALUES, FIRST_SUM, LIMITS, Rows, Scan
from cartserve.training.sorting.kernels.layout import Records
from cartserve.training.sorting.training_rows import TrainingRows

ROUNDING = 1e-11
"""As a share of a sum, the most that can be left of it after its own parts are taken away."""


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
) -> Rows:
    lightest = max(params.min_weight_fraction_leaf * (1 - ROUNDING), ROUNDING) * weights.sum()
    max_depth = params.max_depth if params.max_depth > 0 else MOST_ROWS
    limits = (max_depth, params.min_samples_split, params.min_samples_leaf, lightest)
    bins, columns = data.coarse.bins[rows], _laid_out(data.coarse.columns)
    return Rows(bins, columns, weights, amounts, outputs, np.array([limits], LIMITS))


def with_columns(table: Rows, kept: Ints) -> Rows:
    bins = np.ascontiguousarray(table.bins[:, kept])
    return table._replace(bins=bins, columns=_laid_out(table.columns[kept]))


def _laid_out(columns: Records) -> Records:
    columns = columns.copy()
    columns["first_cell"] = offsets(columns["n_bins"] + 1)[:-1]
    return columns


def new_histograms(table: Rows, count: int, n_outputs: int) -> Floats:
    return np.empty((count, int((table.columns["n_bins"] + 1).sum()), FIRST_SUM + n_outputs))


def new_scan(n_outputs: int) -> Scan:
    total, left = np.empty((2, FIRST_SUM + n_outputs))
    return Scan(np.empty(BIN_VALUES, dtype=np.int64), np.empty(BIN_VALUES), total, left)
