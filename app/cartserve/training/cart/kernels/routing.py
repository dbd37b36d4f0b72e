"""Send rows down a finished tree, and sum them up it."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.tree import BY_CATEGORIES, LEAF
from cartserve.training.cart.kernels.layout import TreeArrays
from cartserve.training.sorting.kernels.cells import cell_at
from cartserve.training.sorting.kernels.layout import FlatMatrix


@helper
def goes_left(tree: TreeArrays, node: int, value: float) -> bool:
    if value != value:
        return tree.missing_left[node]
    if tree.split_kind[node] != BY_CATEGORIES:
        return value <= tree.threshold[node]
    low, high = tree.category_starts[node], tree.category_starts[node + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tree.categories[middle] <= value else (low, middle)
    return tree.categories[low] == value


@kernel
def find_leaves(tree: TreeArrays, matrix: FlatMatrix, rows: Ints, leaves: Ints) -> None:
    for place in range(len(rows)):
        node = 0
        while tree.right[node] != LEAF:
            value = cell_at(matrix, rows[place], np.int64(tree.feature[node]))
            node = node + 1 if goes_left(tree, node, value) else tree.right[node]
        leaves[place] = node


@kernel
def sum_subtrees(right: Ints, sums: Floats) -> None:
    """`sums` comes with the leaves' own, and each split gets the total of its children."""
    for node in range(len(right) - 1, -1, -1):
        if right[node] != LEAF:
            sums[node] = sums[node + 1] + sums[right[node]]
