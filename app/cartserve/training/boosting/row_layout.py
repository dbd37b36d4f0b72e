"""Lay a table's bins out: by row to fill histograms, and by column to part a node's rows."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Ints, offsets
from cartserve.training.boosting.kernels.layout import COLUMNS_AT_ONCE, NO_BIN, Bins, Records
from cartserve.training.sorting.binning import BinnedColumn
from cartserve.training.sorting.kernels.cells import group_by_row
from cartserve.training.sorting.sparse_columns import FEWEST_SPARSE_COLUMNS, ROWS_PER_UNUSUAL_CELL

_SAMPLED_ROWS = 2_000
_BINS_PER_COLUMN = 8
"""Turning to another column costs as much as trying so many more bins."""


def laid_out(columns: Records, made: list[BinnedColumn], order: Ints) -> Bins:
    """Row `i` is the table's row `order[i]`. Also fill in where each of the `columns` lies."""
    n_rows, made = len(order), [_listed_if_sparse(each, order) for each in made]
    is_sparse = np.array([each.rows is not None for each in made])
    is_sparse &= is_sparse.sum() >= FEWEST_SPARSE_COLUMNS
    dense, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    by_column = np.empty((len(dense), n_rows), dtype=np.uint8)
    for own, index in zip(by_column, dense, strict=True):
        own[:] = made[index].by_row(n_rows).take(order)
    by_row = np.zeros((n_rows, _padded(len(dense))), dtype=np.uint8)
    by_row[:, : len(dense)] = by_column.T
    # An odd number of bins keeps the columns from crowding into the same sets of the cache.
    bins_per_slot = int(columns["n_bins"][dense].max(initial=0) + 1) | 1
    columns["slot"][dense] = np.arange(len(dense))
    columns["first_bin"][dense] = np.arange(len(dense)) * bins_per_slot
    first_bins = by_row.shape[1] * bins_per_slot + offsets(columns["n_bins"][sparse] + 1)
    columns["first_bin"][sparse], columns["usual_bin"] = first_bins[:-1], NO_BIN

    listed = [made[index] for index in sparse]
    starts = offsets(np.array([len(each.bins) for each in listed], dtype=np.int64))
    columns["usual_bin"][sparse] = [each.usual_bin for each in listed]
    columns["start"][sparse], columns["stop"][sparse] = starts[:-1], starts[1:]
    rows, bins = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.uint8)
    row_starts, cells = np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int32)
    if listed:
        places = np.empty(n_rows, dtype=np.int32)
        places[order] = np.arange(n_rows)
        rows = places[np.concatenate([each.rows for each in listed if each.rows is not None])]
        bins = np.concatenate([each.bins for each in listed])
        in_histogram = first_bins[:-1].repeat(np.diff(starts)) + bins
        row_starts, cells = _cells_by_row(rows, in_histogram, n_rows, first_bins[-1])
    return Bins(
        columns=columns,
        work_before=offsets(columns["n_bins"] + _BINS_PER_COLUMN),
        by_row=by_row,
        by_column=by_column,
        bins_per_slot=bins_per_slot,
        n_bins=int(first_bins[-1]) + COLUMNS_AT_ONCE,
        sparse_starts=row_starts,
        sparse_cells=cells,
        sparse_rows=rows,
        sparse_bins=bins,
    )


def _listed_if_sparse(column: BinnedColumn, order: Ints) -> BinnedColumn:
    """A category's bins come for every row, although most may be the same."""
    if column.rows is not None or column.is_ranked:
        return column
    counts = np.bincount(column.bins[order[:_SAMPLED_ROWS]])
    if (counts.sum() - counts.max()) * ROWS_PER_UNUSUAL_CELL > counts.sum():
        return column
    usual_bin = int(counts.argmax())
    rows = np.flatnonzero(column.bins != usual_bin)
    return column._replace(bins=column.bins[rows], rows=rows, usual_bin=usual_bin)


def _cells_by_row(rows: Ints, bins: Ints, n_rows: int, spare_bin: int) -> tuple[Ints, Ints]:
    """Each row's list is padded with the bins from `spare_bin` on, which are no column's."""
    starts = offsets(_padded(np.bincount(rows, minlength=n_rows)))
    padding = 2 * (spare_bin + np.arange(COLUMNS_AT_ONCE))
    cells = np.tile(padding.astype(np.int32), starts[-1] // COLUMNS_AT_ONCE + 1)
    group_by_row(rows, 2 * bins, starts[:-1].copy(), cells)
    return starts, cells


def _padded(count: Any) -> Any:
    return count + -count % COLUMNS_AT_ONCE
