"""What each column adds to a prediction along the rows' paths."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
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
def sum_contributions(
    trees: PackedTrees, columns: Ints, matrix: Floats, factors: Floats, sums: Floats
) -> None:
    """Add what each split changes in a row's mix of outputs to that split's column of `sums`.

    `columns` says which column each feature of `matrix` belongs to.
    """
    nodes, starts, categories = trees.nodes, trees.category_starts, trees.categories
    for row in range(len(matrix)):
        for tree in range(len(trees.roots) - 1):
            node = trees.roots[tree]
            value = value_of(trees, node, factors[row])
            while nodes[node].right != node:
                split = nodes[node]
                feature = np.int64(split.kind >> COLUMN_SHIFT)
                is_left = goes_left(matrix[row, feature], split, node, starts, categories)
                node = node + 1 if is_left else np.int64(split.right)
                before, value = value, value_of(trees, node, factors[row])
                sums[row, columns[feature]] += value - before
