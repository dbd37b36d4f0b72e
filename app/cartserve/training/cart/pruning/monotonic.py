"""Make a finished tree keep its monotonic constraints, by pooling the leaves that break them.

That serves a forest's trees, and mends what shrinkage does to a tree that was grown to keep them.
Bounding whole subtrees instead would also hold back leaves that no row can step between, and costs
accuracy: on a credit table 0.020 of ROC AUC, where pooling costs 0.002.
"""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.pooling import END, Order, order_splits, pool_violators
from cartserve.training.cart.kernels.routing import sum_subtrees
from cartserve.training.cart.pruning.neighbours import neighbouring_leaves

_ROUNDING = 1e-12


def is_monotonic(tree: Tree, directions: Ints) -> bool:
    """`directions` go by feature, and are for the number, or the second of two classes."""
    lower, higher = _ordered_pairs(tree, _directions_by_node(tree, directions))
    values = _last_values(tree)
    return bool((values[lower] - values[higher] <= _ROUNDING * np.ptp(values)).all())


def made_monotonic(tree: Tree, directions: Ints) -> Tree:
    """The splits' values follow, so that no step along a path goes against a constraint either."""
    if not directions.any():
        return tree
    by_node = _directions_by_node(tree, directions)
    lower, higher = _ordered_pairs(tree, by_node)
    places = _places_from_low_to_high(tree, by_node)
    leaves, values = tree.leaves[places[tree.leaves].argsort()], _last_values(tree)
    pooled = isotonic(values[leaves], tree.weight[leaves], places[lower], places[higher])
    moves = np.zeros(len(tree))
    moves[leaves] = (pooled - values[leaves]) * tree.weight[leaves]
    sum_subtrees(tree.right, moves)
    values += moves / tree.weight
    values[leaves] = pooled
    order_splits(tree.right, by_node, values, *np.empty((2, len(tree))))
    columns = [values]
    if tree.values.n_outputs > 1:
        columns = [1 - values.clip(0, 1), values.clip(0, 1)]
    return replace(tree, values=ValueTable.from_dense(np.column_stack(columns)))


def _directions_by_node(tree: Tree, directions: Ints) -> Ints:
    return np.where(tree.split_kind == BY_THRESHOLD, directions[tree.feature], 0)


def _last_values(tree: Tree) -> Floats:
    return tree.values.dense(np.arange(len(tree)))[:, -1].copy()


def _ordered_pairs(tree: Tree, by_node: Ints) -> tuple[Ints, Ints]:
    """Neighbouring leaves, of which each first one must not lie above its second."""
    lefts, rights, splits = neighbouring_leaves(tree, np.flatnonzero(by_node))
    rises = by_node[splits] > 0
    return np.where(rises, lefts, rights), np.where(rises, rights, lefts)


def _places_from_low_to_high(tree: Tree, by_node: Ints) -> Ints:
    """For each leaf, its place in a walk that takes each constrained split's lower side first."""
    n_leaves = np.zeros(len(tree))
    n_leaves[tree.leaves] = 1
    sum_subtrees(tree.right, n_leaves)
    lefts, rights, falls = tree.splits + 1, tree.right[tree.splits], by_node[tree.splits] < 0
    places, ancestor = np.zeros(len(tree), dtype=np.int64), tree.parent
    places[np.where(falls, lefts, rights)] = n_leaves[np.where(falls, rights, lefts)]
    while ancestor.any():
        places, ancestor = places + places[ancestor], ancestor[ancestor]
    return places


def isotonic(values: Floats, weights: Floats, lower: Ints, higher: Ints) -> Floats:
    """Values for which each of `lower` is at most its `higher`, which must be a later item."""
    starts = offsets(np.bincount(higher, minlength=len(values)))
    has_links = np.diff(starts) > 0
    next_link = np.arange(1, len(lower) + 1)
    next_link[starts[1:][has_links] - 1] = END
    order = Order(
        first_link=np.where(has_links, starts[:-1], END),
        last_link=np.empty(len(values), dtype=np.int64),
        lower_item=lower[higher.argsort(kind="stable")],
        next_link=next_link,
    )
    values, pools = values.copy(), np.arange(len(values))
    pool_violators(order, values, weights.copy(), pools, np.zeros_like(pools))
    return values
