"""Minimal cost-complexity pruning."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.tree import Tree
from cartserve.training.cart.kernels.layout import ROUNDING
from cartserve.training.cart.kernels.pruning import CollapseGroups, find_collapses

_JUST_ABOVE_ZERO = np.finfo(np.float64).smallest_subnormal


def collapse_alphas(tree: Tree) -> Floats:
    """For each node, the `ccp_alpha` from which it is not a split; -inf for leaves."""
    alphas = np.empty(len(tree))
    groups = CollapseGroups(
        total_gain=np.empty(len(tree)),
        n_splits=np.empty(len(tree), dtype=np.int64),
        heap_left=np.empty(len(tree), dtype=np.int64),
        heap_right=np.empty(len(tree), dtype=np.int64),
    )
    find_collapses(tree.right, tree.gain, alphas, groups)
    # As in scikit-learn, an alpha of 0 prunes nothing, not even a split without gain.
    return np.where(alphas < 0, alphas, np.maximum(alphas * (1 - ROUNDING), _JUST_ABOVE_ZERO))


def prune_by_cost(tree: Tree, alpha: float) -> Tree:
    return tree.pruned(collapse_alphas(tree) > alpha) if alpha else tree


def prune_to_size(tree: Tree, n_leaves: int) -> Tree:
    return tree.pruned(collapse_sizes(tree) < n_leaves)


def collapse_sizes(tree: Tree) -> Floats:
    """For each node, the most leaves at which it is not a split; infinite for a leaf.

    Splits fall one at a time, in the order of cost-complexity pruning.
    """
    # Of splits that fall together, the stronger ones stay longer, but none outlasts its parent.
    strength = tree.gain.copy()
    for node in tree.splits.tolist():
        strength[node] = min(strength[node], strength[tree.parent[node]])
    order = np.lexsort((-strength[tree.splits], -collapse_alphas(tree)[tree.splits]))
    sizes = np.full(len(tree), np.inf)
    sizes[tree.splits[order]] = np.arange(1, len(order) + 1)
    return sizes
