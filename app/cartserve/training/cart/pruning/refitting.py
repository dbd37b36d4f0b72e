"""Give a tree's nodes the statistics of more rows than it was grown on."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.params.base import Criterion
from cartserve.training.sorting.training_rows import TrainingRows


def refit(tree: Tree, data: TrainingRows, rows: Ints, criterion: Criterion) -> Tree:
    """The same splits. `rows` include those that grew the tree, so no node is empty."""
    weights = data.weights_at(rows)
    rows, weights = (
        (rows[weights > 0], weights[weights > 0]) if weights.any() else (rows, weights + 1)
    )
    leaves = tree.leaves_of(data.columns.features, rows)
    order = leaves.argsort(kind="stable")
    targets = data.targets.values[rows[order]]
    weights = weights[order]

    # In preorder, a node's rows now run from its first leaf's to its last leaf's.
    last_leaf = np.arange(len(tree))
    for node in tree.splits[::-1].tolist():
        last_leaf[node] = last_leaf[tree.right[node]]
    starts = leaves[order].searchsorted(np.arange(len(tree)))
    stops = leaves[order].searchsorted(last_leaf, side="right")
    values = np.empty((len(tree), tree.values.n_outputs))
    weight, impurity = np.empty(len(tree)), np.empty(len(tree))
    for node, own in enumerate(map(slice, starts, stops)):
        weight[node] = weights[own].sum()
        if data.targets.is_regression:
            values[node], impurity[node] = _of_numbers(targets[own], weights[own], criterion)
        else:
            totals = np.bincount(targets[own].astype(np.int64), weights[own], values.shape[1])
            values[node] = totals / totals.sum()
            impurity[node] = _impurity_of_shares(values[node], criterion)

    cost, splits, gain = weight / weight[0] * impurity, tree.splits, np.zeros(len(tree))
    gain[splits] = np.maximum(cost[splits] - cost[splits + 1] - cost[tree.right[splits]], 0)
    return replace(
        tree,
        samples=(stops - starts).astype(np.int32),
        weight=weight,
        impurity=impurity,
        gain=gain,
        values=ValueTable.from_dense(values),
    )


def _impurity_of_shares(shares: Floats, criterion: Criterion) -> float:
    if criterion == "entropy":
        return 0.0 - float(shares @ np.log2(np.where(shares > 0, shares, 1)))
    return 1 - float(shares @ shares)


def _of_numbers(targets: Floats, weights: Floats, criterion: Criterion) -> tuple[float, float]:
    """The value and the impurity."""
    # Measured from one of the targets, so that a large offset cannot cancel.
    value = targets[0] + np.average(targets - targets[0], weights=weights)
    if criterion == "absolute_error":
        order = targets.argsort()
        passed = weights[order].cumsum()
        half = passed[-1] / 2
        ends = [passed.searchsorted(half), passed.searchsorted(half, side="right")]
        value = (targets[order[ends]] / 2).sum()
        losses = abs(targets - value)
    elif criterion == "poisson":
        ratios = np.divide(targets, value, out=np.ones(len(targets)), where=targets > 0)
        losses = np.maximum(targets * np.log(ratios) - targets + value, 0)
    else:
        losses = (targets - value) ** 2
    return float(value), float(np.average(losses, weights=weights))
