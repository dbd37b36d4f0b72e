"""Walk rows down many trees. Sums run in the trees' order, so every caller gets the same bits."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.compiled.compiling import helper, kernel
from cartserve.model.arrays import Floats, Ints

NODE = np.dtype(
    [
        ("threshold", "f8"),  # NaN at a split of categories.
        ("right", "i4"),  # Among all nodes. At a leaf, which no row leaves, it is the node itself.
        ("column", "i4"),
        ("missing_left", "?"),
    ],
    align=True,
)
_BLOCK_ROWS = 256
_TOGETHER = 8


class PackedTrees(NamedTuple):
    """The nodes of all trees, end to end, with their categories and their sparse values."""

    roots: Ints
    nodes: Any
    category_starts: Ints
    categories: Ints
    value_starts: Ints
    value_columns: Ints
    value_numbers: Floats


@helper
def _is_listed(starts: Ints, categories: Ints, node: int, code: float) -> bool:
    low, high = starts[node], starts[node + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if categories[middle] <= code else (low, middle)
    return categories[low] == code


@helper
def _step(nodes: Any, starts: Ints, categories: Ints, node: int, matrix: Floats, row: int) -> int:
    """The child that the row goes to. A leaf's threshold sends every row right, to itself."""
    split = nodes[np.uint32(node)]
    value = matrix[np.uint64(row), np.uint32(split.column)]
    is_left = value <= split.threshold
    if np.isnan(value + split.threshold):  # The rare cases share one branch.
        if value != value:
            is_left = split.missing_left
        elif split.threshold != split.threshold:
            is_left = _is_listed(starts, categories, node, value)
    return node + 1 if is_left else np.int64(split.right)


@kernel
def sum_leaves(
    trees: PackedTrees, matrix: Floats, rows: Ints, skips: Any, sums: Floats, at: Ints
) -> None:
    """Add each tree's answer for `rows` to `sums`, of shape (len(rows), n_outputs).

    `skips` is empty, or has for each tree a bit for each row of the matrix that it must not
    answer. `at`, of shape (2, _BLOCK_ROWS), is scratch space.
    """
    nodes, starts, categories = trees.nodes, trees.category_starts, trees.categories
    places, leaves = at[0], at[1]
    for first in range(0, len(rows), _BLOCK_ROWS):
        for tree in range(len(trees.roots)):
            count = 0
            for place in range(first, min(first + _BLOCK_ROWS, len(rows))):
                places[count], leaves[count], row = place, trees.roots[tree], rows[place]
                count += not (len(skips) and skips[tree, row >> 3] >> (7 - (row & 7)) & 1)
            # A few rows take each step together, so that their waits for memory overlap.
            for start in range(0, count, _TOGETHER):
                has_moved = True
                while has_moved:
                    has_moved = False
                    for i in range(start, min(start + _TOGETHER, count)):
                        node = leaves[i]
                        leaves[i] = _step(nodes, starts, categories, node, matrix, rows[places[i]])
                        has_moved |= leaves[i] != node
            for i in range(count):
                for item in range(trees.value_starts[leaves[i]], trees.value_starts[leaves[i] + 1]):
                    sums[places[i], trees.value_columns[item]] += trees.value_numbers[item]


@helper
def _value_of(trees: PackedTrees, node: int, factors: Floats) -> float:
    value = 0.0
    for item in range(trees.value_starts[node], trees.value_starts[node + 1]):
        value += factors[trees.value_columns[item]] * trees.value_numbers[item]
    return value


@kernel
def sum_contributions(trees: PackedTrees, matrix: Floats, factors: Floats, sums: Floats) -> None:
    """Add what each split changes in a row's mix of outputs to that split's column of `sums`.

    `sums` has one more column than `matrix`, for the roots' own values.
    """
    nodes, starts, categories = trees.nodes, trees.category_starts, trees.categories
    for row in range(len(matrix)):
        for root in trees.roots:
            node, value = np.int64(root), _value_of(trees, root, factors[row])
            sums[row, -1] += value
            while nodes[node].right != node:
                child = _step(nodes, starts, categories, node, matrix, row)
                before, value = value, _value_of(trees, child, factors[row])
                sums[row, nodes[node].column] += value - before
                node = child


def new_scratch() -> Ints:
    return np.empty((2, _BLOCK_ROWS), dtype=np.int64)
