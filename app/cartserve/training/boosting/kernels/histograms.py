"""A node's histogram: for each bin of each column, the sum of its rows' pairs."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import helper
from cartserve.training.boosting.kernels.instructions import add_pair, prefetch
from cartserve.training.boosting.kernels.layout import COLUMNS_AT_ONCE, Records

_ROWS_AHEAD = 16
_GROUPS_PER_PASS = 12
"""So many groups of columns keep their histograms in the second-level cache."""


@helper
def fill_histogram(rows: Ints, columns: Records, bins: Bytes, pairs: Ints, histogram: Ints) -> None:
    for column in range(len(columns)):
        for number in range(columns[column].n_bins + 1):
            histogram[column, number, 0] = histogram[column, number, 1] = 0
    width, column_cells = bins.shape[1], 2 * histogram.shape[1]
    for first in range(0, width, _GROUPS_PER_PASS * COLUMNS_AT_ONCE):
        n_groups = min(_GROUPS_PER_PASS, (width - first) // COLUMNS_AT_ONCE)
        for i in range(len(rows)):
            if i + _ROWS_AHEAD < len(rows):
                coming = np.int64(rows[i + _ROWS_AHEAD])
                prefetch(bins, coming * width + first)
                prefetch(bins, coming * width + first + n_groups * COLUMNS_AT_ONCE - 1)
                prefetch(pairs, 2 * coming)
            row = np.uint64(rows[i])
            gradient, hessian = pairs[np.uint64(2 * rows[i])], pairs[np.uint64(2 * rows[i] + 1)]
            for group in range(n_groups):
                for member in range(COLUMNS_AT_ONCE):
                    column = first + group * COLUMNS_AT_ONCE + member
                    cell = column * column_cells + 2 * np.int64(bins[row, np.uint64(column)])
                    add_pair(histogram, cell, gradient, hessian)


@helper
def add_histogram(
    histogram: Ints, other: Ints, sign: int, columns: Records, thread: int, n_threads: int
) -> None:
    """Add or subtract, in this thread's share of the columns."""
    column_cells = 2 * histogram.shape[1]
    for column in range(thread, len(columns), n_threads):
        for number in range(columns[column].n_bins + 1):
            gradient, hessian = other[column, number, 0], other[column, number, 1]
            add_pair(histogram, column * column_cells + 2 * number, sign * gradient, sign * hessian)
