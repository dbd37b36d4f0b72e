"""Measure a tree on rows that it did not see."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.decisions import DecisionRule
from cartserve.model.tree import Tree
from cartserve.params.base import Criterion
from cartserve.training.cart.kernels.arguments import as_tree_arrays, as_value_arrays
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_LOSS,
    POISSON_LOSS,
    SQUARED_LOSS_OF_NUMBERS,
    SQUARED_LOSS_OF_SHARES,
    HeldOut,
)
from cartserve.training.cart.kernels.losses import (
    RowSlices,
    ShrinkageSpace,
    measure_errors,
    measure_shrunk_losses,
)
from cartserve.training.cart.kernels.pruning import sum_leaf_losses
from cartserve.training.cart.pruning.levels import Levels

_NO_COSTS = np.empty((0, 0))
LOSS_OF_CRITERION: dict[Criterion, int] = {
    "squared_error": SQUARED_LOSS_OF_NUMBERS,
    "poisson": POISSON_LOSS,
    "absolute_error": ABSOLUTE_LOSS,
}
"""In regression."""


def node_errors(
    tree: Tree,
    held: HeldOut,
    criterion: Criterion,
    rule: DecisionRule | None,
    costs: Floats | None = None,
) -> Floats:
    """Each node's loss or, with a `rule` for classes, the cost of its errors, were it a leaf.

    `costs` stand in for the rule's own.
    """
    if rule is None:
        predictions, loss_kind, costs = tree.values.numbers, LOSS_OF_CRITERION[criterion], _NO_COSTS
    else:
        predictions, loss_kind = rule.decide(tree.values).astype(np.float64), SQUARED_LOSS_OF_SHARES
        if costs is None:
            costs = rule.error_costs(n_true_classes=int(held.targets.max()) + 1)
    errors, slices = np.empty(len(tree)), _new_slices(tree)
    measure_errors(
        as_tree_arrays(tree), predictions, _to_reorder(held), loss_kind, costs, errors, slices
    )
    return errors


def loss_curve(
    tree: Tree,
    held: HeldOut,
    loss_kind: int,
    class_costs: Floats,
    levels: Levels,
    shrinkages: Floats,
) -> Floats:
    """The total loss, of shape (n_levels, n_shrinkages)."""
    n_outputs = tree.values.n_outputs
    node_losses = np.empty((len(tree), len(shrinkages)))
    space = ShrinkageSpace(
        # Fewer nodes wait than the tree has leaves. Pages never reached cost nothing.
        inherited=np.empty((tree.leaf_count + 1, len(shrinkages), n_outputs)),
        node_mean=np.empty(n_outputs),
        shrunk=np.empty(n_outputs),
        held_out_sums=np.empty(n_outputs),
    )
    measure_shrunk_losses(
        as_tree_arrays(tree),
        as_value_arrays(tree.values),
        tree.weight,
        tree.parent,
        _to_reorder(held),
        loss_kind,
        class_costs,
        shrinkages,
        node_losses,
        _new_slices(tree),
        space,
    )
    return sum_by_level(tree, levels, node_losses)


def sum_by_level(tree: Tree, levels: Levels, node_losses: Floats) -> Floats:
    """Sum the leaves' losses at each level, from (n_nodes, n_losses) to (n_levels, n_losses)."""
    curve, leaf_from = np.zeros((len(levels), node_losses.shape[1])), levels.leaf_from(tree)
    sum_leaf_losses(tree.right, leaf_from, node_losses, curve, np.empty(len(tree), dtype=np.int64))
    return curve


def _to_reorder(held: HeldOut) -> HeldOut:
    return held._replace(rows=np.array(held.rows, dtype=np.int64))


def _new_slices(tree: Tree) -> RowSlices:
    return RowSlices(*np.empty((2, len(tree)), dtype=np.int64))
