"""Grow a tree to prune: greedily, by looking ahead, or step by step under its constraints."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.look_ahead import look_ahead
from cartserve.training.binned.monotonic_growth import grow_monotonic
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.pruning.refitting import refit
from cartserve.training.cart.sharpening import sharpened
from cartserve.training.sorting.training_rows import TrainingRows

OVERGROWTH = 4
"""Pruning keeps the best of so many times the leaves, as a weak split can lead to a strong one."""
MOST_MONOTONIC_LEAVES = 4_096
"""Each split of such a tree looks at all leaves."""


def grow_unpruned(
    data: TrainingRows, params: TreeParams, rows: Ints, threads: int | None = None
) -> Tree:
    if params.look_ahead:
        on_bins = refit(look_ahead(data, params, rows), data, rows, params.criterion)
        return refit(sharpened(on_bins, data, rows, params), data, rows, params.criterion)
    if params.leaf_budget is not None:
        params = params.changed(max_leaf_nodes=OVERGROWTH * params.leaf_budget)
    if can_grow_monotonic(data, params):
        n_leaves = min(params.max_leaf_nodes or MOST_MONOTONIC_LEAVES, MOST_MONOTONIC_LEAVES)
        return grow_within_constraints(data, params, rows, n_leaves)
    return grow_on_rows(data, params, rows, threads)


def can_grow_monotonic(data: TrainingRows, params: TreeParams) -> bool:
    """Whether there are constraints, and no columns are drawn, which only exact trees do."""
    n_features = data.columns.n_features
    return bool(data.directions.any()) and params.count_drawn_features(n_features) >= n_features


def grow_within_constraints(
    data: TrainingRows, params: TreeParams, rows: Ints, n_leaves: int
) -> Tree:
    while True:
        stepped = grow_monotonic(data, params, rows, n_leaves)
        tree = refit(stepped, data, rows, params.criterion)
        too_weak = np.flatnonzero(tree.gain[stepped.steps] < params.min_impurity_decrease)
        if not len(too_weak):
            return tree
        n_leaves = int(too_weak[0]) + 1
