"""A node's histogram: for each bin of each column, the sum of its rows' pairs."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.boosting.kernels.instructions import add_pair, prefetch
from cartserve.training.boosting.kernels.layout import (
    COLUMNS_AT_ONCE,
    NO_BIN,
    Bins,
    Record,
    Records,
    Share,
)

_ROWS_AHEAD = 16
_GROUPS_PER_PASS = 12
"""So many groups of columns keep their histograms in the second-level cache."""
_FEWEST_UNEVEN_GROUPS = 4
_BINS_PER_SHARED_ROW = 2
"""Reading a row that another thread owns costs about as much as merging so many bins."""


@helper
def _has_whole_groups(bins: Bins, n_threads: int) -> bool:
    """Whether each thread can own some groups of dense columns, and about as many."""
    n_groups = bins.by_row.shape[1] // COLUMNS_AT_ONCE
    is_even = n_groups % n_threads == 0 or n_groups >= n_threads * _FEWEST_UNEVEN_GROUPS
    return is_even and not len(bins.sparse_starts)


@helper
def shares_columns(bins: Bins, n_rows: int, n_threads: int) -> bool:
    """Each thread sums all of a node's rows in its own columns, so that no sums need merging.

    That pays in a wide table or a small node. Otherwise each sums its own rows in all columns.
    """
    is_wide = bins.by_row.shape[1] >= n_threads * _GROUPS_PER_PASS * COLUMNS_AT_ONCE
    is_small = n_rows * _BINS_PER_SHARED_ROW < bins.n_bins
    return (is_wide or is_small) and _has_whole_groups(bins, n_threads)


@helper
def share_of(bins: Bins, thread: int, n_threads: int) -> Share:
    """The columns in which this thread looks for splits."""
    if _has_whole_groups(bins, n_threads):
        width = -(-bins.by_row.shape[1] // (n_threads * COLUMNS_AT_ONCE)) * COLUMNS_AT_ONCE
        return thread * width, min((thread + 1) * width, len(bins.columns))
    start = stop = 0
    for index in range(len(bins.columns)):
        middle = (bins.work_before[index] + bins.work_before[index + 1]) // 2
        owner = middle * n_threads // bins.work_before[-1]
        start, stop = start + (owner < thread), stop + (owner <= thread)
    return start, stop


@inlined
def _span_from(index: int, columns: Records) -> tuple[int, int, int]:
    """Join the columns from this one on, for as long as their bins lie end to end.

    Returns the index of the next one, and where the joined bins start and stop.
    """
    start = stop = columns[index].first_bin
    while index < len(columns) and columns[np.uint64(index)].first_bin == stop:
        stop, index = stop + columns[np.uint64(index)].n_bins + 1, index + 1
    return index, start, stop


@helper
def clear_histogram(histogram: Ints, columns: Records) -> None:
    index = np.int64(0)
    while index < len(columns):
        index, start, stop = _span_from(index, columns)
        for cell in range(2 * start, 2 * stop):
            histogram.flat[np.uint64(cell)] = 0


@helper
def add_rows(rows: Ints, start: int, stop: int, bins: Bins, pairs: Ints, histogram: Ints) -> None:
    """In the columns from `start` to `stop`, which must be all if any are sparse."""
    _add_dense_columns(rows, start, stop, bins.by_row, 2 * bins.bins_per_slot, pairs, histogram)
    if len(bins.sparse_starts):
        _add_sparse_columns(rows, bins, pairs, histogram)


@helper
def _add_sparse_columns(rows: Ints, bins: Bins, pairs: Ints, histogram: Ints) -> None:
    """Only unusual cells are visited. `fill_usual_bins` does the rest."""
    starts, cells = bins.sparse_starts, bins.sparse_cells
    for i in range(len(rows)):
        if i + 2 * _ROWS_AHEAD < len(rows):
            prefetch(starts, np.int64(rows[i + 2 * _ROWS_AHEAD]))
            prefetch(pairs, 2 * np.int64(rows[i + _ROWS_AHEAD]))
            prefetch(cells, starts[np.uint64(rows[i + _ROWS_AHEAD])])
        row = np.int64(rows[i])
        gradient, hessian = pairs[np.uint64(2 * row)], pairs[np.uint64(2 * row + 1)]
        # In groups of a fixed size, since the end of a loop is hard to predict.
        for first in range(starts[np.uint64(row)], starts[np.uint64(row + 1)], COLUMNS_AT_ONCE):
            for member in range(COLUMNS_AT_ONCE):
                add_pair(histogram, np.int64(cells[np.uint64(first + member)]), gradient, hessian)


@helper
def fill_usual_bins(histogram: Ints, node: Record, columns: Records) -> None:
    """Give each sparse column's usual bin what is left of the node's sums."""
    for column in columns:
        if column.usual_bin != NO_BIN:
            gradient, hessian = node.sum_gradients, node.sum_hessians
            for number in range(column.first_bin, column.first_bin + column.n_bins + 1):
                gradient -= histogram[np.uint64(number), 0]
                hessian -= histogram[np.uint64(number), 1]
            add_pair(histogram, 2 * (column.first_bin + column.usual_bin), gradient, hessian)


@helper
def _add_dense_columns(
    rows: Ints, start: int, stop: int, bins: Bytes, column_cells: int, pairs: Ints, histogram: Ints
) -> None:
    width = bins.shape[1]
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
def add_histogram(histogram: Ints, other: Ints, sign: int, columns: Records) -> None:
    """Add or subtract, in these columns."""
    index, flip = np.int64(0), sign >> 1  # Flipping all bits and adding 1 changes the sign.
    while index < len(columns):
        index, start, stop = _span_from(index, columns)
        for cell in range(2 * start, 2 * stop):
            histogram.flat[np.uint64(cell)] += (other.flat[np.uint64(cell)] ^ flip) - flip
