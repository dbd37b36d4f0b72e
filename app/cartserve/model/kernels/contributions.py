"""What each column adds to a prediction along the rows' paths."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.kernels.layout import COLUMN_SHIFT, PackedTrees
from cartserve.model.kernels.steps import goes_left


@helper
def value_of(trees: PackedTrees, node: int, factors: Floats) -> float:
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
        for tree in range(len(trees.roots) - 1):
            node = trees.roots[tree]
            value = value_of(trees, node, factors[row])
            sums[row, -1] += value
            while nodes[node].right != node:
                split = nodes[node]
                column = np.int64(split.kind >> COLUMN_SHIFT)
                is_left = goes_left(matrix[row, column], split, node, starts, categories)
                node = node + 1 if is_left else np.int64(split.right)
                before, value = value, value_of(trees, node, factors[row])
                sums[row, column] += value - before
