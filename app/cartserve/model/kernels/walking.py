"""Walk rows down many trees. Sums run in the trees' order, so every caller gets the same bits.

A step has no branch to mispredict. Beside its value each cell has one bit, for its category or for
being missing, and a row goes left if it is within the threshold or the split's mask has that bit.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.kernels.layout import HIGH_CODE, MISSING_BIT, PackedTrees

# A walk is one row in one tree. Its bits, from the highest: its node, first cell and own number.
_NODE_SHIFT, _CELL_SHIFT = 32, 9
MOST_WALKS = 1 << _CELL_SHIFT


@helper
def _read_cells(values: Floats, cells: Any) -> None:
    for column in range(len(values)):
        value = cells[column].value = values[column]
        bit = 1 << np.int64(min(value, HIGH_CODE)) if value >= 0 else 0
        cells[column].bit = bit if value == value else MISSING_BIT


@helper
def _is_listed(starts: Ints, categories: Ints, node: int, code: float) -> bool:
    low, high = starts[node], starts[node + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if categories[middle] <= code else (low, middle)
    return categories[low] == code


@helper
def _step(nodes: Any, starts: Ints, categories: Ints, node: int, cells: Any, first: int) -> int:
    """The child that a row goes to. Its cells start at `first`."""
    split = nodes[np.uint32(node)]
    cell = cells[np.uint64(first + split.column)]
    match = cell.bit & split.mask
    is_left = (cell.value <= split.threshold) | (match != 0)
    if match == 1 << HIGH_CODE:
        is_left = _is_listed(starts, categories, node, cell.value)
    return np.int64(split.children[np.uint64(is_left)])


@helper
def _walk(
    nodes: Any, starts: Ints, categories: Ints, cells: Any, walks: Ints, leaves: Ints
) -> None:
    """Follow each walk to its leaf. All take each step together, so their waits overlap."""
    count = len(walks)
    while count:
        for i in range(count):
            node, rest = walks[i] >> _NODE_SHIFT, np.int64(np.uint32(walks[i]))
            child = _step(nodes, starts, categories, node, cells, rest >> _CELL_SHIFT)
            walks[i] = child << _NODE_SHIFT | rest
        n_left = np.uint64(0)
        for i in range(count):  # In a loop of its own, this runs much faster.
            walk = walks[n_left] = walks[i]
            leaves[np.uint64(walk & (MOST_WALKS - 1))] = walk >> _NODE_SHIFT
            n_left += np.uint64(walk >= 0)
        count = np.int64(n_left)


@kernel
def sum_leaves(
    trees: Any, matrix: Floats, rows: Ints, skips: Any, sums: Floats, cells: Any, lists: Ints
) -> None:
    """Add each tree's prediction for `rows` to `sums`, of shape (len(rows), n_outputs).

    `trees` is a `PackedTrees` as a plain tuple, which Numba takes much sooner. `skips` is empty,
    or has for each tree a bit for each row of the matrix that it must not predict. `cells`, for a
    block of rows, and `lists`, of shape (2, MOST_WALKS), are scratch space.
    """
    roots, nodes, starts, categories, value_starts, value_columns, value_numbers = trees
    walks, leaves, width = lists[0], lists[1], matrix.shape[1]
    for first_row in range(0, len(rows), len(cells) // width):
        block, block_sums = rows[first_row : first_row + len(cells) // width], sums[first_row:]
        for place in range(len(block)):
            _read_cells(matrix[block[place]], cells[place * width :])
        trees_at_once = MOST_WALKS // len(block)
        for first_tree in range(0, len(roots), trees_at_once):
            some_roots, n_walks, number = roots[first_tree : first_tree + trees_at_once], 0, 0
            for tree in range(first_tree, first_tree + len(some_roots)):
                root = roots[tree]
                for place in range(len(block)):
                    row = block[place]
                    is_skipped = len(skips) and skips[tree, row >> 3] >> (~row & 7) & 1
                    leaves[np.uint64(number)] = 0 if is_skipped else root
                    walk = root << _NODE_SHIFT | place * width << _CELL_SHIFT | number
                    walks[np.uint64(n_walks)] = walk
                    n_walks += root >= 0 and not is_skipped
                    number += 1
            _walk(nodes, starts, categories, cells, walks[:n_walks], leaves)
            for tree in range(len(some_roots)):
                own_leaves = leaves[tree * len(block) :]
                for place in range(len(block)):
                    if own_leaves[place] < 0:
                        leaf = np.uint64(~own_leaves[place])
                        for item in range(value_starts[leaf], value_starts[leaf + np.uint64(1)]):
                            output = np.uint32(value_columns[np.uint64(item)])
                            block_sums[place, output] += value_numbers[np.uint64(item)]


@helper
def _value_of(trees: PackedTrees, node: int, factors: Floats) -> float:
    value, node = 0.0, max(node, ~node)
    for item in range(trees.value_starts[node], trees.value_starts[node + 1]):
        value += factors[trees.value_columns[item]] * trees.value_numbers[item]
    return value


@kernel
def sum_contributions(
    trees: PackedTrees, matrix: Floats, factors: Floats, sums: Floats, cells: Any
) -> None:
    """Add what each split changes in a row's mix of outputs to that split's column of `sums`.

    `sums` has one more column than `matrix`, for the roots' own values. `cells` is for one row.
    """
    nodes, starts, categories = trees.nodes, trees.category_starts, trees.categories
    for row in range(len(matrix)):
        _read_cells(matrix[row], cells)
        for root in trees.roots:
            node, value = np.int64(root), _value_of(trees, root, factors[row])
            sums[row, -1] += value
            while node >= 0:
                child = _step(nodes, starts, categories, node, cells, np.int64(0))
                before, value = value, _value_of(trees, child, factors[row])
                sums[row, nodes[node].column] += value - before
                node = child
