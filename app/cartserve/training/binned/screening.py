"""Choose among thousands of mostly constant columns, such as words, from their other cells alone.

The searches on bins need a byte for each row and column, which would be far more than such a table.
"""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.sorting.binning import BinnedColumn
from cartserve.training.sorting.training_rows import TrainingRows

MOST_SPARSE_COLUMNS = 256
"""As many as a default tree has leaves."""
_UNIT = 2.0**20
"""Sums of whole numbers are the same in any order of the rows."""


def promising_columns(
    data: TrainingRows, rows: Ints, weights: Floats, amounts: Floats, outputs: Ints
) -> Ints:
    """Give the places of all dense coarse columns, and of the others that part these rows best."""
    made = data.coarse.made
    sparse = [place for place, each in enumerate(made) if each.rows is not None]
    if len(sparse) <= MOST_SPARSE_COLUMNS:
        return np.arange(len(made))
    by_row = np.zeros((len(data), 2 + int(outputs.max())))
    by_row[rows, 0], by_row[rows, 1 + outputs] = np.rint([weights * _UNIT, amounts * _UNIT])
    totals = by_row.sum(axis=0)
    gains = np.array([_best_gain(made[place], by_row, totals) for place in sparse])
    weakest = np.take(sparse, (-gains).argsort(kind="stable")[MOST_SPARSE_COLUMNS:])
    return np.delete(np.arange(len(made)), weakest)


def _best_gain(column: BinnedColumn, by_row: Floats, totals: Floats) -> float:
    """In squared error, up to a factor. Each row has its weight, and then its amounts."""
    n_bins = len(column.meanings) + 1
    sums = [np.bincount(column.bins, each, n_bins) for each in by_row[column.rows].T]
    by_bin = np.array(sums, dtype=np.float64).T
    by_bin[column.usual_bin] += totals - by_bin.sum(axis=0)
    below = by_bin.cumsum(axis=0)
    weight = below[:, :1]
    surplus = below[:, 1:] - weight * (totals[1:] / totals[0])
    spread = (weight * (totals[0] - weight))[:, 0]
    return float((np.square(surplus).sum(axis=1) / np.where(spread > 0, spread, np.inf)).max())
