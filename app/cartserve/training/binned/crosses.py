"""Search for pairs of columns that tell together what neither tells alone."""

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints
from cartserve.training.binned.kernels.crosses import CROSS, find_crosses
from cartserve.training.sorting.kernels.layout import Records


def best_crosses(
    bins: Bytes,
    columns: Records,
    pairs: Ints,
    derivatives: Floats,
    tries_all_bins: bool = False,
) -> Records:
    """Give a `CROSS` for each of the `pairs`, of shape (n_pairs, 2).

    `bins` has the shape (n_columns, n_rows), and `columns` are `COARSE_COLUMN`s.
    `derivatives` has a gradient and a hessian for each row. With
    `tries_all_bins`, a number can also keep all its bins apart, which shows as the cut 0.
    """
    crosses = np.zeros(len(pairs), CROSS)
    crosses["columns"] = pairs
    gradients, hessians = derivatives.T
    gradients = gradients - hessians * (gradients.sum() / hessians.sum())
    amounts = np.column_stack([gradients, hessians, np.square(gradients)])
    sums = np.empty(((int(columns["n_bins"].max()) + 2) ** 2, 3))
    find_crosses(np.ascontiguousarray(bins), columns, amounts, 1 - tries_all_bins, sums, crosses)
    return crosses


def all_pairs(n_columns: int) -> Ints:
    return np.column_stack(np.triu_indices(n_columns, 1))
