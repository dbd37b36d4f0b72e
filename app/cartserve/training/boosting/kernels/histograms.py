"""A node's histogram: for each bin of each column, the sum of its rows' pairs."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import helper
from cartserve.training.boosting.kernels.instructions import add_pair, prefetch
from cartserve.training.boosting.kernels.layout import COLUMNS_AT_ONCE, NO_BIN, Bins, Records, Share

_ROWS_AHEAD = 16
_GROUPS_PER_PASS = 12
"""So many groups of columns keep their histograms in the second-level cache."""


@helper
def shares_columns(bins: Bins, n_threads: int) -> bool:
    """Of a wide table, each thread sums all rows in some columns, so that no sums need merging.

    Otherwise each sums its own rows in all columns.
    """
    is_wide = bins.by_row.shape[1] >= n_threads * _GROUPS_PER_PASS * COLUMNS_AT_ONCE
    return is_wide and not len(bins.sparse_starts)


@helper
def share_of(bins: Bins, thread: int, n_threads: int) -> Share:
    """The columns in which this thread looks for splits."""
    if not shares_columns(bins, n_threads):
        return thread, len(bins.columns), n_threads
    width = -(-bins.by_row.shape[1] // (n_threads * COLUMNS_AT_ONCE)) * COLUMNS_AT_ONCE
    return thread * width, min((thread + 1) * width, len(bins.columns)), np.int64(1)


@helper
def clear_histogram(histogram: Ints, columns: Records) -> None:
    for column in columns:
        for number in range(column.n_bins + 1):
            histogram[column.slot, number, 0] = histogram[column.slot, number, 1] = 0


@helper
def add_rows(rows: Ints, start: int, stop: int, bins: Bins, pairs: Ints, histogram: Ints) -> None:
    """In the columns from `start` to `stop`, which must be all if any are sparse."""
    _add_dense_columns(rows, start, stop, bins.by_row, pairs, histogram)
    if len(bins.sparse_starts):
        _add_sparse_columns(rows, bins, pairs, histogram)


@helper
def _add_sparse_columns(rows: Ints, bins: Bins, pairs: Ints, histogram: Ints) -> None:
    """Only unusual cells are visited. A column's usual bin gets what is left of the rows' sum."""
    starts, cells, gradients, hessians = bins.sparse_starts, bins.sparse_cells, 0, 0
    for i in range(len(rows)):
        if i + 2 * _ROWS_AHEAD < len(rows):
            prefetch(starts, np.int64(rows[i + 2 * _ROWS_AHEAD]))
            prefetch(pairs, 2 * np.int64(rows[i + _ROWS_AHEAD]))
            prefetch(cells, starts[np.uint64(rows[i + _ROWS_AHEAD])])
        row = np.int64(rows[i])
        gradient, hessian = pairs[np.uint64(2 * row)], pairs[np.uint64(2 * row + 1)]
        gradients, hessians = gradients + gradient, hessians + hessian
        # In groups of a fixed size, since the end of a loop is hard to predict.
        for first in range(starts[np.uint64(row)], starts[np.uint64(row + 1)], COLUMNS_AT_ONCE):
            for member in range(COLUMNS_AT_ONCE):
                add_pair(histogram, np.int64(cells[np.uint64(first + member)]), gradient, hessian)
    for column in bins.columns:
        if column.usual_bin != NO_BIN:
            own, gradient, hessian = histogram[column.slot], gradients, hessians
            for number in range(column.n_bins + 1):
                gradient, hessian = gradient - own[number, 0], hessian - own[number, 1]
            own[column.usual_bin, 0], own[column.usual_bin, 1] = gradient, hessian


@helper
def _add_dense_columns(
    rows: Ints, start: int, stop: int, bins: Bytes, pairs: Ints, histogram: Ints
) -> None:
    width, column_cells = bins.shape[1], 2 * histogram.shape[1]
    stop = min(stop + -stop % COLUMNS_AT_ONCE, width)
    for first in range(start, stop, _GROUPS_PER_PASS * COLUMNS_AT_ONCE):
        n_groups = min(_GROUPS_PER_PASS, (stop - first) // COLUMNS_AT_ONCE)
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
def add_histogram(histogram: Ints, other: Ints, sign: int, columns: Records, share: Share) -> None:
    """Add or subtract, in this thread's share of the columns."""
    column_cells = 2 * histogram.shape[1]
    for column in range(share[0], share[1], share[2]):
        slot = columns[column].slot
        for number in range(columns[column].n_bins + 1):
            gradient, hessian = other[slot, number, 0], other[slot, number, 1]
            add_pair(histogram, slot * column_cells + 2 * number, sign * gradient, sign * hessian)
