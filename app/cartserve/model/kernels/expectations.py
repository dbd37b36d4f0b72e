"""What trees predict on average, where only some features are known."""

from cartserve.basics.arrays import Flags, Floats
from cartserve.compiled.compiling import kernel
from cartserve.model.kernels.layout import COLUMN_SHIFT, PackedTrees
from cartserve.model.kernels.steps import goes_left


@kernel
def sum_expectations(
    trees: PackedTrees,
    left_shares: Floats,
    matrix: Floats,
    is_known: Flags,
    reach: Floats,
    sums: Floats,
) -> None:
    """At a split on any other feature, a row goes both ways, as the training rows did.

    `reach` has room for the largest tree. `sums` has the shape (n_rows, n_outputs).
    """
    starts, categories = trees.category_starts, trees.categories
    for tree in range(len(trees.roots) - 1):
        root = trees.roots[tree]
        for row in range(len(matrix)):
            reach[0] = 1.0
            for node in range(root, trees.roots[tree + 1]):
                split, share = trees.nodes[node], reach[node - root]
                if split.right == node:
                    for item in range(trees.value_starts[node], trees.value_starts[node + 1]):
                        sums[row, trees.value_columns[item]] += share * trees.value_numbers[item]
                    continue
                feature, left = split.kind >> COLUMN_SHIFT, left_shares[node]
                if is_known[feature]:
                    left = goes_left(matrix[row, feature], split, node, starts, categories)
                reach[node + 1 - root], reach[split.right - root] = share * left, share * (1 - left)
