"""Move the thresholds of a tree that was found on coarse bins to the exact values that suit it."""

from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import midpoint
from cartserve.metrics.own_loss import losses_of_numbers
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.workspace import weighted_rows
from cartserve.training.cart.kernels.arguments import leaves_of
from cartserve.training.sorting.training_rows import TrainingRows


def sharpened(tree: Tree, data: TrainingRows, rows: Ints, params: TreeParams) -> Tree:
    """Each moves by up to a bin, with all else held. The nodes' statistics are then out of date."""
    (rows, weights), matrix = weighted_rows(data, rows), data.columns.features
    leaves = leaves_of(tree, matrix, rows)
    for node in np.flatnonzero(tree.split_kind == BY_THRESHOLD).tolist():
        feature, threshold = int(tree.feature[node]), tree.threshold[node]
        edges = np.append(-np.inf, data.coarse.meanings_of(feature))
        place = int(edges.searchsorted(threshold))
        low, high = edges[max(place - 2, 0)], edges[min(place + 1, len(edges) - 1)]
        below = np.flatnonzero(tree.lies_below(np.arange(len(tree)) == node)[leaves])
        values = matrix[rows[below], np.full(len(below), feature)]
        is_near = (low < values) & (values <= high)
        order = values[is_near].argsort(kind="stable")
        near, values = below[is_near][order], values[is_near][order]
        on_left, on_right = (
            leaves_of(_with_threshold(tree, node, end), matrix, rows[near])
            for end in (np.inf, -np.inf)
        )
        losses = (_losses(tree, own, data, rows[near], params) for own in (on_left, on_right))
        n_left = _best_cut(weights[near] * np.subtract(*losses), values, threshold)
        if n_left is None:
            continue
        moved = leaves.copy()
        moved[near] = np.append(on_left[:n_left], on_right[n_left:])
        if _keeps_limits(tree, moved, weights, params):
            cut = midpoint(float(values[n_left - 1]), float(values[n_left]))
            tree, leaves = _with_threshold(tree, node, cut), moved
    return tree


def _with_threshold(tree: Tree, node: int, threshold: float) -> Tree:
    return replace(
        tree, threshold=np.where(np.arange(len(tree)) == node, threshold, tree.threshold)
    )


def _losses(tree: Tree, leaves: Ints, data: TrainingRows, rows: Ints, params: TreeParams) -> Floats:
    """Of these rows, if they were in these leaves."""
    targets, values = data.targets.values[rows], tree.values.dense(leaves)
    if data.targets.is_regression:
        return losses_of_numbers(targets, values[:, 0], params.objective)
    misses = values - (targets[:, None] == np.arange(values.shape[1]))
    losses: Floats = np.square(misses).sum(axis=1) * data.class_costs[targets.astype(np.int64)]
    return losses


def _best_cut(excess: Floats, values: Floats, threshold: float) -> int | None:
    """Give how many of the rising `values` should go left. Each loses its `excess` more there."""
    cuts, now = 1 + np.flatnonzero(np.diff(values) > 0), int((values <= threshold).sum())
    if not len(cuts):
        return None
    best = int(cuts[excess.cumsum()[cuts - 1].argmin()])
    return best if excess[:best].sum() < excess[:now].sum() - 1e-9 * np.abs(excess).sum() else None


def _keeps_limits(tree: Tree, leaves: Ints, weights: Floats, params: TreeParams) -> bool:
    counts, totals = (np.bincount(leaves, each, len(tree)) for each in (None, weights))
    siblings = counts[tree.splits + 1] + counts[tree.right[tree.splits]]
    are_twigs = np.isin(tree.splits + 1, tree.leaves) & np.isin(
        tree.right[tree.splits], tree.leaves
    )
    return bool(
        counts[tree.leaves].min() >= params.min_samples_leaf
        and (siblings[are_twigs] >= params.min_samples_split).all()
        and totals[tree.leaves].min() >= params.min_weight_fraction_leaf * weights.sum()
    )
