"""Make a finished tree keep its monotonic constraints.

Growing only makes each constrained split go the right way. Leaves further down can still
be out of order with a neighbour across that split, so those are pooled. Bounding whole subtrees
instead would also hold back leaves that no row can step between, and costs accuracy: on a
credit table 0.020 of ROC AUC, where pooling costs 0.002.
"""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.model.values import ValueTable
from cartserve.training.cart.kernels.pooling import END, Order, pool_violators
from cartserve.training.cart.kernels.routing import sum_subtrees
from cartserve.training.cart.pruning.neighbours import neighbouring_leaves


def made_monotonic(tree: Tree, directions: Ints) -> Tree:
    """`directions` go by feature, and are for the number, or the second of two classes."""
    if not directions.any():
        return tree
    by_node = np.where(tree.split_kind == BY_THRESHOLD, directions[tree.feature], 0)
    lefts, rights, splits = neighbouring_leaves(tree, np.flatnonzero(by_node))
    rises = by_node[splits] > 0
    places = _places_from_low_to_high(tree, by_node)
    lower, higher = places[np.where(rises, lefts, rights)], places[np.where(rises, rights, lefts)]
    leaves = tree.leaves[places[tree.leaves].argsort()]
    values = tree.values.dense(np.arange(len(tree)))[:, -1].copy()
    values[leaves] = isotonic(values[leaves], tree.weight[leaves], lower, higher)
    columns = [values] if tree.values.n_outputs == 1 else [1 - values, values]
    return replace(tree, values=ValueTable.from_dense(np.column_stack(columns)))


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
