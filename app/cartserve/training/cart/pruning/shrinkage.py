"""Hierarchical shrinkage: pull each node's value towards its ancestors'."""

from dataclasses import replace

import numpy as np

from cartserve.errors import OverLimit
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable

_MOST_SHRUNK_VALUES = 50_000_000


def shrink(tree: Tree, shrinkage: float) -> Tree:
    """Scale each step from a parent to its child by 1 / (1 + shrinkage / the parent's weight)."""
    if not shrinkage or len(tree) == 1:
        return tree
    if len(tree) * tree.values.n_outputs > _MOST_SHRUNK_VALUES:
        raise OverLimit(
            f"Shrinkage takes up to {_MOST_SHRUNK_VALUES:,} nodes times classes, and this tree "
            f"has {len(tree):,} nodes. Set max_leaf_nodes, or leave shrinkage out."
        )
    means, ancestor = tree.values.dense(np.arange(len(tree))), tree.parent
    steps = (means - means[ancestor]) / (1 + shrinkage / tree.weight[ancestor, None])
    # The root's own step is zero, so pointer doubling sums each path once.
    while ancestor.any():
        steps, ancestor = steps + steps[ancestor], ancestor[ancestor]
    values = steps + means[0]
    if tree.values.n_outputs > 1:
        np.clip(values, 0, 1, out=values)
    return replace(tree, values=ValueTable.from_dense(values))
