"""Walk rows down trees of any size. Many rows take each step together, so their waits overlap."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.kernels.blocks import PADDING, add_leaves, is_skipped, load_block
from cartserve.model.kernels.layout import COLUMN_SHIFT, PackedTrees
from cartserve.model.kernels.steps import goes_left

MOST_WALKS = 256
"""A walk is one row in one tree."""
AT, PLACE, NUMBER, LEAF = range(4)
"""The lines of `lists`. The first three are of the walks that are under way."""
_STEPS_AT_ONCE = 3


@helper
def walk(trees: PackedTrees, cells: Floats, is_plain: bool, lists: Ints, count: int) -> None:
    """Follow each walk to its leaf. With `is_plain`, no cell is a category or missing."""
    nodes, starts, categories = trees.nodes, trees.category_starts, trees.categories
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


@kernel
def sum_walked_leaves(
    packed: Any,
    source: Any,
    sparse: Any,
    rows: Ints,
    skips: Any,
    usual: Floats,
    sums: Floats,
    found: Ints,
    cells: Floats,
    lists: Ints,
) -> bool:
    """Add each tree's prediction for `rows` to `sums`, and tell whether any cell is not `usual`.

    `sums` has the shape (len(rows), n_outputs). For one tree, `found` may take the rows' leaves
    instead. The first three are plain tuples, which Numba takes much sooner. `skips` is empty, or
    has for each tree a bit for each row of the source that it must not predict.
    """
    trees, is_unusual = PackedTrees(*packed), False
    n_trees, block_size = len(trees.roots) - 1, max(1, cells.shape[1] - PADDING)
    for first_row in range(0, len(rows), block_size):
        block = rows[first_row : first_row + block_size]
        has_missing, has_unusual = load_block(source, sparse, block, usual, cells)
        is_unusual |= has_unusual
        is_plain = not (len(trees.categories) or has_missing)
        # A long block goes through one tree at a time, which then stays in the cache.
        step = min(len(block), MOST_WALKS)
        trees_at_once = MOST_WALKS // step
        for first_tree in range(0, n_trees, trees_at_once):
            stop_tree = min(first_tree + trees_at_once, n_trees)
            for start in range(0, len(block), step):
                some = block[start : start + step]
                count = _start_walks(trees.roots, first_tree, stop_tree, some, start, skips, lists)
                walk(trees, cells, is_plain, lists, count)
                for place in range(len(some) if len(found) else 0):
                    found[first_row + start + place] = lists[LEAF, place]
                for tree in range(first_tree, first_tree if len(found) else stop_tree):
                    leaves = lists[LEAF][(tree - first_tree) * len(some) :]
                    add_leaves(trees, leaves, some, skips, tree, sums[first_row + start :])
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
