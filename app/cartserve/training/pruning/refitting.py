"""Give a tree's nodes the statistics of more rows than it was grown on."""

from dataclasses import replace

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.model.values import NodeValues
from cartserve.training.growing.sorted_columns import Dataset


def refit(tree: Tree, data: Dataset, rows: Ints, entropy: bool) -> Tree:
    """The same splits. `rows` include those that grew the tree, so no node is empty."""
    nodes, targets = tree.leaves_of(data.features, rows=rows), data.targets[rows]
    weights = data.weights[rows] if len(data.weights) else np.ones(len(rows))
    samples, weight = np.zeros(len(tree), dtype=np.int32), np.zeros(len(tree))
    totals, squares = np.zeros((len(tree), tree.values.width)), np.zeros(len(tree))
    while len(nodes):
        np.add.at(samples, nodes, 1)
        np.add.at(weight, nodes, weights)
        if data.class_count:
            np.add.at(totals, (nodes, targets.astype(np.int64)), weights)
        else:
            # Measured from the node's earlier mean, so that a large offset cannot cancel.
            residuals = targets - tree.values.numbers[nodes]
            np.add.at(totals[:, 0], nodes, weights * residuals)
            np.add.at(squares, nodes, weights * residuals**2)
        going = nodes > 0
        nodes, targets, weights = tree.parent[nodes[going]], targets[going], weights[going]

    values: Floats = totals / weight[:, None]
    if not data.class_count:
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
        values=NodeValues.from_dense(values),
    )
