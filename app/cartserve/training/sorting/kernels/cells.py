"""Read single cells of a table, and list cells by row."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.training.sorting.kernels.layout import FlatMatrix


@helper
def cell_at(matrix: FlatMatrix, row: int, feature: int) -> float:
    if not len(matrix.row_starts):
        return float(matrix.cells[np.uint64(row * matrix.row_step + feature * matrix.column_step)])
    first, stop = matrix.row_starts[np.uint64(row)], matrix.row_starts[np.uint64(row + 1)]
    n_candidates = stop - first
    while n_candidates > 1:  # A binary search without a branch to mispredict.
        half = n_candidates // 2
        n_candidates -= half
        first += half & -np.int64(matrix.columns[np.uint64(first + half)] <= feature)
    if n_candidates and matrix.columns[np.uint64(first)] == feature:
        return float(matrix.cells[np.uint64(first)])
    return 0.0


@kernel
def group_by_row(rows: Ints, items: Ints, ends: Ints, grouped: Ints) -> None:
    """Add each item to its row's list in `grouped`, which so far `ends` where that says."""
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        grouped[np.uint64(ends[row])] = items[i]
        ends[row] += 1
