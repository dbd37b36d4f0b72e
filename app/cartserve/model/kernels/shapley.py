"""Exact Shapley values, with a column that is left out averaged over by the nodes' covers.

On the way to a leaf, let column j keep the share z[j] of the cover, and let o[j] be 1 if the row
meets its conditions. The leaf then gives column j its value times

    (o[j] - z[j]) * integral from 0 to 1 of the product over k != j of (z[k] (1 - t) + o[k] t) dt.

That is a polynomial, so Gauss-Legendre quadrature is exact. Going down a tree builds the product
at each point t, and coming back up sums it over the leaves. So a row costs one pass over the
nodes for each point, and a block of rows takes that pass together.
"""

from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.model.kernels.layout import COLUMN_SHIFT, PackedTrees
from cartserve.model.kernels.steps import goes_left

STEP = np.dtype(
    [
        ("split", "i8"),
        ("is_left", "?"),
        ("column", "i8"),
        ("earlier", "i8"),  # The depth of the last step by the same column, or 0.
        ("n_columns", "i8"),  # How many different ones the way has asked about so far.
        ("share", "f8"),  # Of the split's cover.
        ("kept", "f8"),  # z: the product of this column's shares so far.
    ]
)


class Descent(NamedTuple):
    """The way from the root to the present node. Depth 0 is the root, which asks nothing."""

    steps: Any  # (depth + 1,)
    latest: Ints  # (n_columns,): the depth of each column's last step, or 0.
    follows: Floats  # (depth + 1, n_rows): o, for the step's column.
    products: Floats  # (depth + 1, n_points, n_rows)
    totals: Floats  # Like `products`: of the leaves below, each times its value.
    values: Floats  # (n_rows,)
    points: Floats
    point_weights: Floats


@inlined
def _go_down(depth: int, trees: PackedTrees, cells: Floats, descent: Descent) -> None:
    step = descent.steps[depth]
    step.earlier, descent.latest[step.column] = descent.latest[step.column], depth
    kept_before, node, is_left = descent.steps[step.earlier].kept, step.split, step.is_left
    step.kept = kept_before * step.share
    step.n_columns = descent.steps[depth - 1].n_columns + (step.earlier == 0)
    split, follows, followed = (
        trees.nodes[node],
        descent.follows[depth],
        descent.follows[step.earlier],
    )
    own, share = cells[split.kind >> COLUMN_SHIFT], step.share
    for row in range(len(own)):
        side = goes_left(own[row], split, node, trees.category_starts, trees.categories)
        follows[row] = followed[row] * (side == is_left)
    for point in range(len(descent.points)):
        t = descent.points[point]
        before = kept_before * (1 - t) + t
        if_follows, if_leaves = (step.kept * (1 - t) + t) / before, step.kept * (1 - t) / before
        above, products = descent.products[depth - 1, point], descent.products[depth, point]
        totals = descent.totals[depth, point]
        for row in range(len(own)):
            otherwise = if_leaves if followed[row] else share
            products[row] = above[row] * (if_follows if follows[row] else otherwise)
            totals[row] = 0.0


@inlined
def _come_up(depth: int, descent: Descent, sums: Floats) -> None:
    """For the leaves below, this step's term takes the place of the column's earlier one."""
    step = descent.steps[depth]
    kept_before, descent.latest[step.column] = descent.steps[step.earlier].kept, step.earlier
    own, follows, followed = (
        sums[step.column],
        descent.follows[depth],
        descent.follows[step.earlier],
    )
    for point in range(len(descent.points)):
        t, weight = descent.points[point], descent.point_weights[point]
        earlier = (1 - kept_before) / (kept_before * (1 - t) + t)
        if_follows = weight * ((1 - step.kept) / (step.kept * (1 - t) + t) - earlier)
        if_leaves = weight * (-1 / (1 - t) - earlier)
        above, totals = descent.totals[depth - 1, point], descent.totals[depth, point]
        for row in range(len(own)):
            own[row] += totals[row] * followed[row] * (if_follows if follows[row] else if_leaves)
            above[row] += totals[row]


@helper
def _reach_leaf(
    leaf: int, depth: int, trees: PackedTrees, factors: Floats, descent: Descent
) -> None:
    values = descent.values
    for row in range(len(values)):
        values[row] = 0.0
    for item in range(trees.value_starts[leaf], trees.value_starts[leaf + 1]):
        own, number = factors[trees.value_columns[item]], trees.value_numbers[item]
        for row in range(len(values)):
            values[row] += own[row] * number
    for point in range(len(descent.points)):
        products, totals = descent.products[depth, point], descent.totals[depth, point]
        for row in range(len(values)):
            totals[row] = products[row] * values[row]


@kernel
def sum_shapley_values(
    trees: PackedTrees,
    left_shares: Floats,
    columns: Ints,
    cells: Floats,
    factors: Floats,
    descent: Descent,
    sums: Floats,
) -> int:
    """`cells`, `factors` and `sums` have a line per feature, output and column, with a row's each.

    `columns` says which column each feature belongs to, so a date and its parts act as one.
    It returns the most columns that any way asks about. Half as many points are enough.
    """
    nodes, steps, most_columns = trees.nodes, descent.steps, 0
    for tree in range(len(trees.roots) - 1):
        node, depth = trees.roots[tree], 0
        while True:
            if nodes[node].right != node:
                depth += 1
                step = steps[depth]
                step.split, step.is_left, step.share = node, True, left_shares[node]
                step.column, node = columns[nodes[node].kind >> COLUMN_SHIFT], node + 1
            else:
                _reach_leaf(node, depth, trees, factors, descent)
                while depth:
                    _come_up(depth, descent, sums)
                    if steps[depth].is_left:
                        break
                    depth -= 1
                if not depth:
                    break
                step = steps[depth]
                step.is_left, step.share = False, 1 - step.share
                node = np.int64(nodes[step.split].right)
            _go_down(depth, trees, cells, descent)
            most_columns = max(most_columns, step.n_columns)
    return most_columns
