"""Passes over a finished tree that decide which splits stay.

`right` is the tree's array of right children. Other arrays go by node too, unless they say so.
"""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.tree import LEAF
from cartserve.training.cart.kernels.layout import NO_NODE


class CollapseGroups(NamedTuple):
    """Splits that collapse at the same alpha form a group, which goes by its topmost node.

    The groups of a subtree are the items of a skew heap, with the highest alpha on top.
    """

    total_gain: Floats
    n_splits: Ints
    heap_left: Ints
    heap_right: Ints


@helper
def _merge_heaps(one: int, other: int, alpha: Floats, groups: CollapseGroups) -> int:
    top = tail = NO_NODE
    while one != NO_NODE or other != NO_NODE:
        if one == NO_NODE or (other != NO_NODE and alpha[other] > alpha[one]):
            one, other = other, one
        if tail == NO_NODE:
            top = one
        else:
            groups.heap_left[tail] = one
        if other == NO_NODE:
            break
        tail, one = one, groups.heap_right[one]
        groups.heap_right[tail] = groups.heap_left[tail]
    return top


@kernel
def find_collapses(right: Ints, gain: Floats, alpha: Floats, groups: CollapseGroups) -> None:
    """Fill in the `ccp_alpha` from which each split is pruned, in O(n log n); -inf for leaves."""
    for node in range(len(right) - 1, -1, -1):
        alpha[node] = -np.inf
        if right[node] == LEAF:
            continue
        # A split is the top of its own subtree's heap, and a leaf has no heap.
        left_heap = node + 1 if right[node + 1] != LEAF else NO_NODE
        right_heap = np.int64(right[node]) if right[right[node]] != LEAF else NO_NODE
        heap = _merge_heaps(left_heap, right_heap, alpha, groups)
        total_gain, n_splits = gain[node], 1
        # Groups below that would outlast this split fall together with it.
        while heap != NO_NODE and alpha[heap] > total_gain / n_splits:
            total_gain += groups.total_gain[heap]
            n_splits += groups.n_splits[heap]
            heap = _merge_heaps(groups.heap_left[heap], groups.heap_right[heap], alpha, groups)
        alpha[node] = total_gain / n_splits
        groups.total_gain[node], groups.n_splits[node] = total_gain, n_splits
        groups.heap_left[node], groups.heap_right[node] = heap, NO_NODE

    for node in range(len(right)):
        if right[node] != LEAF:
            alpha[node + 1] = min(alpha[node + 1], alpha[node])
            alpha[right[node]] = min(alpha[right[node]], alpha[node])


@kernel
def sum_leaf_losses(
    right: Ints, leaf_from: Ints, node_losses: Floats, curve: Floats, gone_from: Ints
) -> None:
    """Add each node's losses to the levels of pruning at which that node is a leaf.

    Those run from `leaf_from` to `gone_from`, which is scratch space. `node_losses` has the shape
    (n_nodes, n_shrinkages), and `curve` (n_levels, n_shrinkages).
    """
    gone_from[0] = len(curve)
    for node in range(len(right)):
        for level in range(leaf_from[node], gone_from[node]):
            for shrinkage in range(curve.shape[1]):
                curve[level, shrinkage] += node_losses[node, shrinkage]
        if right[node] != LEAF:
            gone_from[node + 1] = gone_from[right[node]] = leaf_from[node]


@kernel
def keep_helpful_splits(right: Ints, losses: Floats, stays_split: Flags) -> None:
    """From the bottom up, a split stays only if it lowers the loss. `losses` is overwritten."""
    for node in range(len(right) - 1, -1, -1):
        stays_split[node] = False
        if right[node] != LEAF:
            loss_below = losses[node + 1] + losses[right[node]]
            stays_split[node] = loss_below < losses[node]
            losses[node] = min(losses[node], loss_below)
    for node in range(len(right)):
        if right[node] != LEAF and not stays_split[node]:
            stays_split[node + 1] = stays_split[right[node]] = False
