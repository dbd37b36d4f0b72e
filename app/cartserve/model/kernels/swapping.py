"""What becomes of a prediction when one column takes its value from another row.

Only the columns on a row's path can matter, and only from the first split at which the other
row's value goes the other way. So the cost does not grow with the width of the table.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.model.kernels.blocks import is_skipped
from cartserve.model.kernels.layout import COLUMN_SHIFT, PackedTrees
from cartserve.model.kernels.steps import goes_left


@inlined
def _child(trees: PackedTrees, node: int, value: float) -> int:
    split = trees.nodes[np.uint64(node)]
    is_left = goes_left(value, split, node, trees.category_starts, trees.categories)
    return np.int64(split.right) + ((node + 1 - np.int64(split.right)) & -is_left)


@inlined
def _add_leaf(trees: PackedTrees, leaf: int, sign: float, sums: Floats) -> None:
    for item in range(trees.value_starts[leaf], trees.value_starts[leaf + 1]):
        sums[trees.value_columns[item]] += sign * trees.value_numbers[item]


@helper
def _feature_at(nodes: Any, node: int) -> int:
    return np.int64(nodes[np.uint64(node)].kind >> COLUMN_SHIFT)


@kernel
def sum_swaps(
    trees: PackedTrees,
    columns: Ints,
    own_cells: Floats,
    other_cells: Floats,
    rows: Ints,
    skips: Any,
    forks: Ints,
    is_changed: Flags,
    changes: Floats,
    sums: Floats,
) -> None:
    """Fill `sums`, of shape (n_rows, n_outputs), and what swapping each column `changes` in them.

    `columns` says which column each feature belongs to, and `skips` goes by `rows`. `forks` has
    three lines of zeros, each with room for one more than the columns.
    """
    nodes, n_walks = trees.nodes, 0
    fork_columns, fork_nodes, latest_walk = forks[0], forks[1], forks[2]
    for tree in range(len(trees.roots) - 1):
        for place in range(len(rows)):
            if is_skipped(skips, tree, rows[place]):
                continue
            own, other = own_cells[place], other_cells[place]
            leaf, n_forks, n_walks = trees.roots[tree], 0, n_walks + 1
            while nodes[np.uint64(leaf)].right != leaf:
                feature = np.uint64(_feature_at(nodes, leaf))
                column, turn = columns[feature], _child(trees, leaf, other[feature])
                leaf = _child(trees, leaf, own[feature])
                is_new = (turn != leaf) & (latest_walk[column] != n_walks)
                fork_columns[n_forks], fork_nodes[n_forks] = column, turn
                latest_walk[column] = n_walks if is_new else latest_walk[column]
                n_forks += is_new
            _add_leaf(trees, leaf, 1.0, sums[place])
            for fork in range(n_forks):
                column, node = fork_columns[fork], fork_nodes[fork]
                while nodes[np.uint64(node)].right != node:
                    feature = np.uint64(_feature_at(nodes, node))
                    value = other[feature] if columns[feature] == column else own[feature]
                    node = _child(trees, node, value)
                is_changed[place, column] = True
                _add_leaf(trees, node, 1.0, changes[place, column])
                _add_leaf(trees, leaf, -1.0, changes[place, column])
