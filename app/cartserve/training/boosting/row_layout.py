"""Lay a table's bins out by row, as histograms are filled from them."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Bytes, offsets
from cartserve.training.boosting.kernels.layout import COLUMNS_AT_ONCE, NO_BIN, Bins, Records
from cartserve.training.boosting.kernels.sparse_cells import list_sparse_cells

_USUAL_SHARE, _FEWEST_SPARSE_COLUMNS, _SAMPLED_ROWS = 0.85, 8, 2_000
"""A column is sparse if one bin has that share of the rows. Only speed rests on this."""


def laid_out(columns: Records, by_column: Bytes) -> Bins:
    """Also fill in each column's `slot` and `usual_bin`."""
    n_rows = by_column.shape[1]
    counts = [np.bincount(own[:_SAMPLED_ROWS]) for own in by_column]
    is_sparse = np.array([each.max() >= _USUAL_SHARE * each.sum() for each in counts])
    is_sparse &= is_sparse.sum() >= _FEWEST_SPARSE_COLUMNS
    dense, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    by_row = np.zeros((n_rows, _padded(len(dense))), dtype=np.uint8)
    by_row[:, : len(dense)] = (by_column[dense] if len(sparse) else by_column).T
    columns["usual_bin"] = np.where(is_sparse, [each.argmax() for each in counts], NO_BIN)
    columns["slot"][dense] = np.arange(len(dense))
    columns["slot"][sparse] = by_row.shape[1] + np.arange(len(sparse))
    if not len(sparse):
        return Bins(columns, by_row, np.empty(0, np.int64), np.empty(0, np.int32), by_column)

    lengths = np.zeros(n_rows, dtype=np.int32)
    for index in sparse:
        lengths += by_column[index] != columns["usual_bin"][index]
    starts = offsets(_padded(lengths))
    n_slots, n_bins, _ = histogram_shape(columns, by_row)
    # A row's list is padded with cells of the last slot, which is no column's.
    padding = 2 * (
        (n_slots - 1) * n_bins + np.arange(starts[-1] + 1) % min(n_bins, COLUMNS_AT_ONCE)
    )
    cells = padding.astype(np.int32)
    list_sparse_cells(columns, by_column, 2 * n_bins, starts[:-1].copy(), cells)
    return Bins(columns, by_row, starts, cells, by_column)


def histogram_shape(columns: Records, by_row: Bytes) -> tuple[int, int, int]:
    """An odd number of bins keeps the columns from crowding into the same sets of the cache."""
    n_slots = max(by_row.shape[1], int(columns["slot"].max()) + 2)
    return n_slots, int(columns["n_bins"].max() + 1) | 1, 2


def _padded(count: Any) -> Any:
    return count + -count % COLUMNS_AT_ONCE
