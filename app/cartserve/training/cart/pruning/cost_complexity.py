"""Minimal cost-complexity pruning."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.tree import LEAF, Tree
from cartserve.training.binned.monotonic_growth import SteppedTree
from cartserve.training.cart.kernels.layout import ROUNDING
from cartserve.training.cart.kernels.pruning import CollapseGroups, find_collapses

_JUST_ABOVE_ZERO = np.finfo(np.float64).smallest_subnormal


def collapse_alphas(tree: Tree) -> Floats:
    """For each node, the `ccp_alpha` from which it is not a split; -inf for leaves."""
    if not isinstance(tree, SteppedTree):
        return _collapse_alphas(tree.right, tree.gain)
    # Each step depends on those before it, as in a tree whose splits each hang below the last.
    right, gain = np.full(len(tree), LEAF, dtype=np.int32), np.zeros(len(tree))
    right[:-1:2], gain[:-1:2] = np.arange(2, len(tree), 2), tree.gain[tree.steps]
    alphas = np.full(len(tree), -np.inf)
    alphas[tree.steps] = _collapse_alphas(right, gain)[:-1:2]
    return alphas


def _collapse_alphas(right: Ints, gain: Floats) -> Floats:
    alphas = np.empty(len(right))
    groups = CollapseGroups(
        total_gain=np.empty(len(right)),
        n_splits=np.empty(len(right), dtype=np.int64),
        heap_left=np.empty(len(right), dtype=np.int64),
        heap_right=np.empty(len(right), dtype=np.int64),
    )
    find_collapses(right, gain, alphas, groups)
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
    sizes = np.full(len(tree), np.inf)
    sizes[_from_last_to_fall(tree)] = np.arange(1, tree.leaf_count)
    return sizes


def _from_last_to_fall(tree: Tree) -> Ints:
    if isinstance(tree, SteppedTree):
        return tree.steps
    # Of splits that fall together, the stronger ones stay longer, but none outlasts its parent.
    strength = tree.gain.copy()
    for node in tree.splits.tolist():
        strength[node] = min(strength[node], strength[tree.parent[node]])
    return tree.splits[np.lexsort((-strength[tree.splits], -collapse_alphas(tree)[tree.splits]))]
