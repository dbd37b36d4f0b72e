"""Give a tree's nodes the statistics of more rows than it was grown on."""

from dataclasses import replace

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable
from cartserve.training.growing.training_rows import TrainingRows


def refit(tree: Tree, data: TrainingRows, rows: Ints, entropy: bool) -> Tree:
    """The same splits. `rows` include those that grew the tree, so no node is empty."""
    rows = rows if data.weights is None else rows[data.weights[rows] > 0]
    nodes, targets = tree.leaves_of(data.columns.features, rows), data.targets.values[rows]
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    samples, weight = np.zeros(len(tree), dtype=np.int32), np.zeros(len(tree))
    totals, squares = np.zeros((len(tree), tree.values.n_outputs)), np.zeros(len(tree))
    while len(nodes):
        np.add.at(samples, nodes, 1)
        np.add.at(weight, nodes, weights)
        if not data.targets.is_regression:
            np.add.at(totals, (nodes, targets.astype(np.int64)), weights)
        else:
            # Measured from the node's earlier mean, so that a large offset cannot cancel.
            residuals = targets - tree.values.numbers[nodes]
            np.add.at(totals[:, 0], nodes, weights * residuals)
            np.add.at(squares, nodes, weights * residuals**2)
        below_root = nodes > 0
        nodes, targets, weights = (
            tree.parent[nodes[below_root]],
            targets[below_root],
            weights[below_root],
        )

    values: Floats = totals / weight[:, None]
    if data.targets.is_regression:
        impurity = np.maximum(squares / weight - values[:, 0] ** 2, 0)
        values += tree.values.numbers[:, None]
    elif entropy:
        impurity = 0.0 - (values * np.log2(np.where(values > 0, values, 1))).sum(axis=1)
    else:
        impurity = 1 - (values**2).sum(axis=1)
    cost, splits, gain = weight / weight[0] * impurity, tree.splits, np.zeros(len(tree))
    gain[splits] = np.maximum(cost[splits] - cost[splits + 1] - cost[tree.right[splits]], 0)
    return replace(
        tree,
        samples=samples,
        weight=weight,
        impurity=impurity,
        gain=gain,
        values=ValueTable.from_dense(values),
    )
