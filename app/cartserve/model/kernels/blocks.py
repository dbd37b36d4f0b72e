"""The start and the end of the work on a block of rows, whether it is walked or swept.

Its cells are copied out column by column, and the values of its leaves are added up. Sums run in
the trees' order, so every caller gets the same bits.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.kernels.layout import PackedTrees

PADDING = 8
"""It keeps the columns of a block from crowding into the same sets of the cache."""
_ROWS_PER_TILE = 32


@helper
def _copy_cells(values: Any, row_step: int, offsets: Ints, rows: Ints, cells: Floats) -> None:
    for first in range(0, len(rows), _ROWS_PER_TILE):
        tile = rows[first : first + _ROWS_PER_TILE]
        for column in range(len(offsets)):
            own, offset = cells[column][first:], offsets[column]
            for place in range(len(tile)):
                own[place] = values[np.uint64(tile[place] * row_step + offset)]


@helper
def _look_at(values: Floats, column: int, usual: Floats) -> tuple[bool, bool]:
    """Tell whether any of a column's values is missing, and whether any is unusual."""
    n_missing = n_outside = 0
    low, high = (usual[column, 0], usual[column, 1]) if len(usual) else (-np.inf, np.inf)
    for i in range(len(values)):
        n_missing += values[i] != values[i]
        n_outside += (values[i] < low) | (values[i] > high)
    is_gap_unusual = n_missing > 0 and len(usual) > 0 and not usual[column, 2]
    return n_missing > 0, n_outside > 0 or is_gap_unusual


@helper
def _spread_cells(
    values: Floats, sparse: Any, rows: Ints, usual: Floats, cells: Floats
) -> tuple[bool, bool]:
    starts, columns, place_of_column = sparse
    has_missing = is_unusual = False
    for column in range(len(cells)):
        own = cells[column]
        for place in range(len(rows)):
            own[place] = 0.0
        is_unusual |= _look_at(own[:1], column, usual)[1]
    for place in range(len(rows)):
        for cell in range(starts[rows[place]], starts[rows[place] + 1]):
            column = np.int64(place_of_column[np.uint32(columns[np.uint64(cell)])])
            if column >= 0:
                cells[column, place] = values[np.uint64(cell)]
                is_missing, is_odd = _look_at(cells[column][place : place + 1], column, usual)
                has_missing, is_unusual = has_missing | is_missing, is_unusual | is_odd
    return has_missing, is_unusual


@helper
def load_block(
    source: Any, sparse: Any, rows: Ints, usual: Floats, cells: Floats
) -> tuple[bool, bool]:
    """Copy these rows of a `Source` to `cells`. `sparse` is a `SparseSource`, or None.

    Tells whether any cell is missing, and whether any may be unusual. `usual` is empty, or has
    for each column its lowest and highest value, and whether it may be missing.
    """
    doubles, singles, row_step, offsets = source
    if sparse is not None:
        return _spread_cells(doubles, sparse, rows, usual, cells)
    if len(singles):
        _copy_cells(singles, row_step, offsets, rows, cells)
    else:
        _copy_cells(doubles, row_step, offsets, rows, cells)
    has_missing = is_unusual = False
    for column in range(len(cells)):
        is_missing, is_odd = _look_at(cells[column][: len(rows)], column, usual)
        has_missing, is_unusual = has_missing | is_missing, is_unusual | is_odd
    return has_missing, is_unusual


@helper
def add_leaves(
    trees: PackedTrees, leaves: Ints, rows: Ints, skips: Any, tree: int, sums: Floats
) -> None:
    """Add the values of one tree's `leaves` to the sums of the rows that it does not skip."""
    starts, columns, numbers = trees.value_starts, trees.value_columns, trees.value_numbers
    if len(numbers) == len(trees.nodes) and not len(skips):  # Each node has just one value.
        for place in range(len(rows)):
            leaf = np.uint64(leaves[place])
            sums[place, np.uint32(columns[leaf])] += numbers[leaf]
        return
    for place in range(len(rows)):
        if not is_skipped(skips, tree, rows[place]):
            leaf = np.uint64(leaves[place])
            for item in range(starts[leaf], starts[leaf + np.uint64(1)]):
                sums[place, np.uint32(columns[np.uint64(item)])] += numbers[np.uint64(item)]


@helper
def is_skipped(skips: Any, tree: int, row: int) -> bool:
    return len(skips) > 0 and skips[tree, row >> 3] >> (~row & 7) & 1 != 0


@kernel
def add_skips(skips: Any, rows: Ints, counts: Ints) -> None:
    """Add to each row's count the trees that skip it."""
    for tree in range(len(skips)):
        for place in range(len(rows)):
            counts[place] += is_skipped(skips, tree, rows[place])
