"""Find the columns in which most rows have one value, and sort only their other cells."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints, offsets, run_of_each_item
from cartserve.basics.sparse import Matrix, SparseMatrix, stable_order, true_cells
from cartserve.compiled.threads import map_on_threads, on_threads
from cartserve.training.sorting.kernels.arguments import new_sort_space
from cartserve.training.sorting.kernels.cells import group_by_row
from cartserve.training.sorting.kernels.layout import (
    RANK_SHIFT,
    ROW_MASK,
    SPARSE,
    CellsByRow,
    Records,
)
from cartserve.training.sorting.kernels.sorting import sort_columns

ROWS_PER_UNUSUAL_CELL = 6
"""A column is mostly constant if at most one row in so many has another value than the usual."""
FEWEST_SPARSE_COLUMNS = 8
_FEWEST_CELLS = 50_000
"""With fewer columns or cells than these, keeping some columns sparse would save no time."""
_SAMPLED_ROWS, _LEAST_SAMPLED_SHARE = 48, 2 / 3
_BLOCK_CELLS = 1 << 20


class _Cells(NamedTuple):
    """Those of one feature lie in the order of their rows."""

    rows: Ints
    features: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """The `entries` of these `features`, end to end. The table's `COLUMN_INFO` says where."""

    features: Ints
    entries: Ints

    @classmethod
    def of(cls, matrix: Matrix, info: Records, threads: int) -> Self:
        """Also fill in the `info` of these columns. Only speed rests on which ones they are."""
        found = _unusual_cells(matrix, threads)
        if found is None:
            return cls(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64))
        (cells, usual, is_sparse), n_rows = found, len(matrix)
        counts = np.bincount(cells.features, minlength=len(info))
        is_sparse &= counts * ROWS_PER_UNUSUAL_CELL <= n_rows
        order = stable_order(cells.features, len(info))[is_sparse.repeat(counts)]
        features, starts = np.flatnonzero(is_sparse), offsets(counts[is_sparse])
        rows = cells.rows[order]
        # Each column's list opens with its stand-in, until it is sorted.
        rows = np.insert(rows, starts[:-1], _first_rows_left_out(rows, starts))
        entries = np.insert(cells.values[order], starts[:-1], usual[features]).view(np.int64)
        starts += np.arange(len(starts))
        info["slot"][features] = SPARSE
        info["start"][features], info["stop"][features] = starts[:-1], starts[1:]

        def sort(thread: int) -> None:
            own, no_classes = features[thread::threads].copy(), np.zeros(n_rows, dtype=np.int16)
            sort_columns(entries, own, no_classes, info, new_sort_space(n_rows))

        on_threads(sort, threads)
        places = entries & ROW_MASK
        info["stand_in"][features] = np.flatnonzero(places == 0) - starts[:-1]
        entries += rows[places + starts[:-1].repeat(np.diff(starts))] - places
        is_usually_missing = is_sparse & np.isnan(usual)
        info["n_missing"][is_usually_missing] = n_rows - counts[is_usually_missing]
        return cls(features, entries)

    def by_row(self, info: Records, n_rows: int) -> CellsByRow:
        """A cell is an entry with its feature in place of its row. Missing ranks `n_distinct`."""
        if not len(self.features):
            return CellsByRow(self.entries, self.entries)
        own = info[self.features]
        lengths, is_unusual = own["stop"] - own["start"], np.ones(len(self.entries), np.bool_)
        is_unusual[own["start"] + own["stand_in"]] = False
        ranks = np.minimum(self.entries >> RANK_SHIFT, own["n_distinct"].repeat(lengths))
        cells = (ranks << RANK_SHIFT | self.features.repeat(lengths))[is_unusual]
        rows = self.entries[is_unusual] & ROW_MASK
        starts, grouped = offsets(np.bincount(rows, minlength=n_rows)), np.empty_like(cells)
        group_by_row(rows, cells, starts[:-1].copy(), grouped)
        return CellsByRow(starts, grouped)


def _unusual_cells(matrix: Matrix, threads: int) -> tuple[_Cells, Floats, Flags] | None:
    """They come with each column's usual value, and whether it seems to have one at all."""
    n_rows, width = matrix.shape
    if isinstance(matrix, SparseMatrix):
        cells = _Cells(matrix.rows_of_cells(), matrix.columns, matrix.values)
        return cells, np.zeros(width), np.ones(width, dtype=np.bool_)
    if width < FEWEST_SPARSE_COLUMNS or matrix.size < _FEWEST_CELLS:
        return None
    sample = np.sort(matrix[np.linspace(0, n_rows - 1, _SAMPLED_ROWS, dtype=np.int64)], axis=0)
    usual = sample[_SAMPLED_ROWS // 2]
    has_usual = _differ(sample, usual).mean(axis=0) <= 1 - _LEAST_SAMPLED_SHARE
    if has_usual.sum() < FEWEST_SPARSE_COLUMNS:
        return None
    step = max(1, _BLOCK_CELLS // width)

    def cells_from(first_row: int) -> _Cells:
        block = matrix[first_row : first_row + step]
        is_unusual = _differ(block, usual)
        is_unusual &= has_usual
        rows, features = true_cells(is_unusual)
        return _Cells(first_row + rows, features, block[rows, features])

    parts = map_on_threads(cells_from, range(0, n_rows, step), threads)
    return _Cells(*map(np.concatenate, zip(*parts, strict=True))), usual, has_usual


def _differ(block: Floats, usual: Floats) -> Flags:
    """Here a gap is equal to a gap."""
    differ: Flags = block != usual
    if np.isnan(usual).any():
        differ &= ~(np.isnan(block) & np.isnan(usual))
    return differ


def _first_rows_left_out(rows: Ints, starts: Ints) -> Ints:
    """For each run of rising `rows`, the lowest row that is not in it."""
    runs = run_of_each_item(starts)
    has_no_gap_before = rows == np.arange(len(rows)) - starts[runs]
    return np.bincount(runs[has_no_gap_before], minlength=len(starts) - 1)
