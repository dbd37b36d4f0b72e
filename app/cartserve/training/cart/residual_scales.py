"""The usual size of a regression tree's errors, node by node."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.tree import Tree
from cartserve.params.base import Criterion

_PRIOR_ROWS = 5
"""A parent's variance counts in its child's as much as this many rows do."""
_LEAST_SCALE = 1e-6
"""Against the root's."""


def node_residual_scales(tree: Tree, own_values: Floats, criterion: Criterion) -> Floats:
    """`own_values` are the means or medians of the nodes' rows, before any shrinkage."""
    variances = tree.impurity
    if criterion == "absolute_error":
        variances = tree.impurity**2
    elif criterion == "poisson":
        variances = 2 * own_values * tree.impurity
    variances = variances + (tree.values.numbers - own_values) ** 2

    # smoothed = own + carried * (the parent's smoothed), summed along each path by doubling.
    counts, ancestor = np.maximum(tree.samples, 1), tree.parent
    own, carried = (
        counts * variances / (counts - 1 + _PRIOR_ROWS),
        _PRIOR_ROWS / (counts - 1 + _PRIOR_ROWS),
    )
    own[0], carried[0] = variances[0], 0.0
    while carried.any():
        own, carried, ancestor = (
            own + carried * own[ancestor],
            carried * carried[ancestor],
            ancestor[ancestor],
        )
    scales: Floats = np.maximum(np.sqrt(own), _LEAST_SCALE * (np.sqrt(own[0]) or 1.0))
    return scales
