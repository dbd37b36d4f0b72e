"""Give a tree's nodes the statistics of more rows than it was grown on."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.tree import LEAF, Tree
from cartserve.model.values import ValueTable
from cartserve.params.base import Criterion
from cartserve.training.cart.kernels.arguments import leaves_of
from cartserve.training.sorting.training_rows import TrainingRows


def refit(tree: Tree, data: TrainingRows, rows: Ints, criterion: Criterion) -> Tree:
    """The same splits. `rows` include those that grew the tree, so no node is empty."""
    weights = data.weights_at(rows)
    rows, weights = (
        (rows[weights > 0], weights[weights > 0]) if weights.any() else (rows, weights + 1)
    )
    leaves, targets = leaves_of(tree, data.columns.features, rows), data.targets.values[rows]
    samples, weight = (
        _sums_below(tree, np.bincount(leaves, each, len(tree))) for each in (None, weights)
    )
    if not data.targets.is_regression:
        shape = len(tree), tree.values.n_outputs
        cells = np.ravel_multi_index((leaves, targets.astype(np.int64)), shape)
        totals = _sums_below(tree, np.bincount(cells, weights, np.prod(shape)).reshape(shape))
        values = totals / totals.sum(axis=1, keepdims=True)
        impurity = _impurity_of_shares(values, criterion)
    elif criterion == "absolute_error":
        values, impurity = _medians(tree, leaves, targets, weights)
    else:
        values, impurity = _means(tree, leaves, targets, weights, weight, criterion)

    cost, splits, gain = weight / weight[0] * impurity, tree.splits, np.zeros(len(tree))
    gain[splits] = np.maximum(cost[splits] - cost[splits + 1] - cost[tree.right[splits]], 0)
    return replace(
        tree,
        samples=samples.astype(np.int32),
        weight=weight,
        impurity=impurity,
        gain=gain,
        values=ValueTable.from_dense(values.reshape(len(tree), -1)),
    )


def _subtree_stops(tree: Tree) -> Ints:
    """In preorder, each node's subtree runs from itself up to before this node."""
    last = np.where(tree.right == LEAF, np.arange(len(tree)), tree.right)
    while (last != last[last]).any():
        last = last[last]
    return last + 1


def _sums_below(tree: Tree, by_node: NDArray[Any]) -> Floats:
    """Of each node and all below it. Each is summed on its own, so that nothing can cancel."""
    ends = np.column_stack([np.arange(len(tree)), _subtree_stops(tree)]).ravel()
    sums: Floats = np.add.reduceat(np.concatenate([by_node, by_node[:1]]), ends, dtype=float)[::2]
    return sums.copy()


def _impurity_of_shares(shares: Floats, criterion: Criterion) -> Floats:
    if criterion == "entropy":
        terms = -shares * np.log2(np.where(shares > 0, shares, 1))
    else:
        terms = shares * (1 - shares)
    impurity: Floats = terms.sum(axis=1) + 0.0
    return impurity


def _means(
    tree: Tree, leaves: Ints, targets: Floats, weights: Floats, weight: Floats, criterion: Criterion
) -> tuple[Floats, Floats]:
    """Each node's value and impurity. `weight` is each node's."""
    # Each is measured from one of its own targets, so that a large offset cannot cancel.
    means = np.zeros(len(tree))
    means[leaves] = targets
    means += np.bincount(leaves, weights * (targets - means[leaves]), len(tree)) / weight
    splits, rights = tree.splits, tree.right[tree.splits]
    right_shares = weight[rights] / weight[splits]
    for node, right, share in zip(
        *(each[::-1].tolist() for each in (splits, rights, right_shares)), strict=True
    ):
        means[node] = means[node + 1] + share * (means[right] - means[node + 1])
    # A split's loss is that of its children, and of their means against its own.
    own = np.bincount(leaves, weights * _losses(targets, means[leaves], criterion), len(tree))
    own += np.bincount(
        tree.parent, weight * _losses(means, means[tree.parent], criterion), len(tree)
    )
    return means, _sums_below(tree, own) / weight


def _losses(targets: Floats, means: Floats, criterion: Criterion) -> Floats:
    if criterion != "poisson":
        return np.square(targets - means)
    ratios = np.divide(targets, means, out=np.ones(len(targets)), where=targets > 0)
    losses: Floats = np.maximum(targets * np.log(ratios) - targets + means, 0)
    return losses


def _medians(tree: Tree, leaves: Ints, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each node's value and impurity."""
    order = leaves.argsort(kind="stable")
    starts, stops = leaves[order].searchsorted([np.arange(len(tree)), _subtree_stops(tree)])
    medians, impurity = np.empty((2, len(tree)))
    for node, own in enumerate(map(slice, starts, stops)):
        rising = order[own][targets[order[own]].argsort()]
        passed = weights[rising].cumsum()
        half = passed[-1] / 2
        ends = [passed.searchsorted(half), passed.searchsorted(half, side="right")]
        medians[node] = (targets[rising[ends]] / 2).sum()
        impurity[node] = (abs(targets[rising] - medians[node]) * weights[rising]).sum() / passed[-1]
    return medians, impurity
