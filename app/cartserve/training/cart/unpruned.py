"""Grow a tree to prune: greedily, or by looking ahead."""

from cartserve.basics.arrays import Ints
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.look_ahead import look_ahead
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.pruning.refitting import refit
from cartserve.training.sorting.training_rows import TrainingRows

OVERGROWTH = 4
"""Pruning keeps the best of so many times the leaves, as a weak split can lead to a strong one."""


def grow_unpruned(
    data: TrainingRows, params: TreeParams, rows: Ints | None, threads: int | None = None
) -> Tree:
    if params.look_ahead:
        assert rows is not None
        return refit(look_ahead(data, params, rows), data, rows, params.criterion)
    if params.leaf_budget is not None:
        params = params.changed(max_leaf_nodes=OVERGROWTH * params.leaf_budget)
    return grow_on_rows(data, params, rows, threads)
