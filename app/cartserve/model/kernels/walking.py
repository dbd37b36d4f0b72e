"""Walk rows down trees. Sums run in the trees' order, so every caller gets the same bits.

A block of rows is first copied to `cells`, column by column. Large trees are then *walked*: many
rows take each step together. Small ones are *swept*: each split is asked of all rows at once,
which a processor does for several rows in one instruction.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.kernels.layout import COLUMN_SHIFT, HIGH_CODE, IS_CATEGORY, PackedTrees
from cartserve.model.kernels.steps import goes_left, may_go_left

MOST_WALKS = 256
"""A walk is one row in one tree."""
AT, PLACE, NUMBER, LEAF, HAS_MISSING = range(5)
"""The lines of `lists`. The first three are of the walks that are under way."""
PADDING = 8
"""It keeps the columns of a block from crowding into the same sets of the cache."""
_STEPS_AT_ONCE, _ROWS_PER_TILE = 3, 32


@helper
def _copy_cells(values: Any, row_step: int, offsets: Ints, rows: Ints, cells: Floats) -> None:
    for first in range(0, len(rows), _ROWS_PER_TILE):
        tile = rows[first : first + _ROWS_PER_TILE]
        for column in range(len(offsets)):
            own, offset = cells[column][first:], offsets[column]
            for place in range(len(tile)):
                own[place] = values[np.uint64(tile[place] * row_step + offset)]


@helper
def _look_at(cells: Floats, n_rows: int, usual: Floats, has_missing: Ints) -> bool:
    """Mark the columns that have missing values, and tell whether any cell is unusual.

    `usual` is empty, or has for each column its lowest and highest value, and whether it may be
    missing.
    """
    is_unusual = False
    for column in range(len(cells)):
        own, n_missing, n_outside = cells[column], 0, 0
        low, high = (usual[column, 0], usual[column, 1]) if len(usual) else (-np.inf, np.inf)
        for place in range(n_rows):
            n_missing += own[place] != own[place]
            n_outside += (own[place] < low) | (own[place] > high)
        has_missing[column] = n_missing
        is_unusual |= n_outside > 0 or (n_missing > 0 and len(usual) > 0 and not usual[column, 2])
    return is_unusual


@helper
def _walk(
    nodes: Any,
    starts: Ints,
    categories: Ints,
    cells: Floats,
    is_plain: bool,
    lists: Ints,
    count: int,
) -> None:
    """Follow each walk to its leaf. With `is_plain`, no cell is a category or missing."""
    at, places, numbers, leaves = lists[AT], lists[PLACE], lists[NUMBER], lists[LEAF]
    while count:
        for _ in range(_STEPS_AT_ONCE):
            for i in range(count):
                node = at[i]
                split = nodes[np.uint64(node)]
                value = cells[np.uint64(split.kind >> COLUMN_SHIFT), np.uint64(places[i])]
                if is_plain:
                    is_left = np.int64(value <= split.threshold)
                else:
                    is_left = goes_left(value, split, node, starts, categories)
                at[i] = split.right + ((node + 1 - split.right) & -is_left)
        n_left = np.uint64(0)
        for i in range(count):
            node = leaves[np.uint64(numbers[i])] = at[i]
            at[n_left], places[n_left], numbers[n_left] = node, places[i], numbers[i]
            n_left += np.uint64(nodes[np.uint64(node)].right != node)
        count = np.int64(n_left)


@helper
def _sweep(trees: PackedTrees, tree: int, cells: Floats, has_missing: Ints, at: Ints) -> None:
    """Bring each row of the block to its leaf. In preorder, a split comes before those below it."""
    for place in range(len(at)):
        at[place] = trees.roots[tree]
    for node in range(trees.roots[tree], trees.roots[tree + 1]):
        split = trees.nodes[np.uint64(node)]
        threshold, right, kind = split.threshold, np.int64(split.right), np.int64(split.kind)
        if right == node:
            continue
        own = cells[np.uint64(kind >> COLUMN_SHIFT)]
        if not (kind & IS_CATEGORY or has_missing[kind >> COLUMN_SHIFT]):
            for place in range(len(at)):
                child = node + 1 if own[place] <= threshold else right
                at[place] += (child - node) & -np.int64(at[place] == node)
        elif kind & IS_CATEGORY and np.float64(threshold).view(np.int64) >> HIGH_CODE:
            for place in range(len(at)):
                if at[place] == node:
                    is_left = goes_left(
                        own[place], split, node, trees.category_starts, trees.categories
                    )
                    at[place] = node + 1 if is_left else right
        else:
            for place in range(len(at)):
                child = right + ((node + 1 - right) & -may_go_left(own[place], threshold, kind))
                at[place] += (child - node) & -np.int64(at[place] == node)


@helper
def _add_leaves(
    trees: PackedTrees, leaves: Ints, rows: Ints, skips: Any, tree: int, sums: Floats
) -> None:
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
def sum_leaves(
    packed: Any,
    source: Any,
    rows: Ints,
    skips: Any,
    usual: Floats,
    sweeps: bool,
    sums: Floats,
    found: Ints,
    cells: Floats,
    lists: Ints,
) -> bool:
    """Add each tree's prediction for `rows` to `sums`, and tell whether any cell is not `usual`.

    `sums` has the shape (len(rows), n_outputs). For one tree, `found` may take the rows' leaves
    instead. `packed` and `source` are plain tuples, which Numba takes much sooner. `skips` is
    empty, or has for each tree a bit for each row of the source that it must not predict.
    """
    trees, (doubles, singles, row_step, offsets) = PackedTrees(*packed), source
    n_trees, has_missing, is_unusual = len(trees.roots) - 1, lists[HAS_MISSING], False
    block_size = MOST_WALKS if sweeps else max(1, cells.shape[1] - PADDING)
    for first_row in range(0, len(rows), block_size):
        block = rows[first_row : first_row + block_size]
        if len(singles):
            _copy_cells(singles, row_step, offsets, block, cells)
        else:
            _copy_cells(doubles, row_step, offsets, block, cells)
        is_unusual |= _look_at(cells, len(block), usual, has_missing)
        is_plain = not len(trees.categories)
        for column in range(len(cells)):
            is_plain &= not has_missing[column]
        # A long block goes through one tree at a time, which then stays in the cache.
        step = min(len(block), MOST_WALKS)
        trees_at_once = 1 if sweeps else MOST_WALKS // step
        for first_tree in range(0, n_trees, trees_at_once):
            stop_tree = min(first_tree + trees_at_once, n_trees)
            for start in range(0, len(block), step):
                some = block[start : start + step]
                if sweeps:
                    _sweep(trees, first_tree, cells, has_missing, lists[LEAF][: len(some)])
                else:
                    count = _start_walks(
                        trees.roots, first_tree, stop_tree, some, start, skips, lists
                    )
                    _walk(
                        trees.nodes,
                        trees.category_starts,
                        trees.categories,
                        cells,
                        is_plain,
                        lists,
                        count,
                    )
                for place in range(len(some) if len(found) else 0):
                    found[first_row + start + place] = lists[LEAF, place]
                for tree in range(first_tree, first_tree if len(found) else stop_tree):
                    leaves = lists[LEAF][(tree - first_tree) * len(some) :]
                    _add_leaves(trees, leaves, some, skips, tree, sums[first_row + start :])
    return is_unusual


@helper
def _start_walks(
    roots: Ints,
    first_tree: int,
    stop_tree: int,
    rows: Ints,
    first_place: int,
    skips: Any,
    lists: Ints,
) -> int:
    """List a walk for each of these trees and rows. Returns how many there are."""
    count, number = np.uint64(0), 0
    for tree in range(first_tree, stop_tree):
        root = roots[tree]
        for place in range(len(rows)):
            lists[AT, count], lists[PLACE, count], lists[NUMBER, count] = (
                root,
                first_place + place,
                number,
            )
            count += np.uint64(not is_skipped(skips, tree, rows[place]))
            number += 1
    return np.int64(count)
