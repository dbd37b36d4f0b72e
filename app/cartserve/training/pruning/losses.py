"""Make a grown tree smaller or smoother, and measure it on rows that it did not see."""

from dataclasses import replace

import numpy as np

from cartserve.errors import OverLimit
from cartserve.model.arrays import Floats, Ints
from cartserve.model.tree import Tree
from cartserve.model.values import NodeValues
from cartserve.training.kernels.layout import ROUNDING, Matrix
from cartserve.training.kernels.pruning import (
    Answers,
    HeldOut,
    Splits,
    add_curve,
    find_collapses,
    keep_helpful_splits,
    measure_losses,
)

_MOST_SHRUNK_VALUES = 50_000_000
NO_SHRINKAGE = np.zeros(1)


def collapse_alphas(tree: Tree) -> Floats:
    """For each node, the `ccp_alpha` from which it is not a split; -inf for leaves."""
    alphas = np.empty(len(tree))
    links = np.empty((4, len(tree)), dtype=np.int64)
    find_collapses(tree.right, tree.gain, alphas, np.empty(len(tree)), links)
    # As in scikit-learn, an alpha of 0 prunes nothing, not even a split without gain.
    return np.where(alphas < 0, alphas, np.maximum(alphas * (1 - ROUNDING), 5e-324))


def prune_by_cost(tree: Tree, alpha: float) -> Tree:
    return tree.pruned(collapse_alphas(tree) > alpha) if alpha else tree


def prune_by_errors(tree: Tree, held: HeldOut, regression: bool) -> Tree:
    keep = np.empty(len(tree), dtype=np.bool_)
    keep_helpful_splits(tree.right, _node_losses(tree, held, regression, NO_SHRINKAGE)[1], keep)
    return tree.pruned(keep)


def loss_curve(
    tree: Tree, held: HeldOut, regression: bool, alphas: Floats, shrinkages: Floats
) -> Floats:
    """Total squared loss, of shape (alphas, shrinkages). `alphas` rise."""
    curve = np.zeros((len(alphas), len(shrinkages)))
    losses = _node_losses(tree, held, regression, shrinkages)[0]
    falls_at = alphas.searchsorted(collapse_alphas(tree))
    add_curve(tree.right, falls_at, losses, curve, np.empty(len(tree), dtype=np.int64))
    return curve


def shrink(tree: Tree, shrinkage: float) -> Tree:
    """Hierarchical shrinkage: scale each step by 1 / (1 + shrinkage / the parent's weight)."""
    if not shrinkage or len(tree) == 1:
        return tree
    if len(tree) * tree.values.width > _MOST_SHRUNK_VALUES:
        raise OverLimit(
            f"Shrinkage takes up to {_MOST_SHRUNK_VALUES:,} nodes times classes, and this tree "
            f"has {len(tree):,} nodes. Set max_leaf_nodes, or leave shrinkage out."
        )
    plain = tree.values.dense(np.arange(len(tree)))
    above = tree.parent
    values = (plain - plain[above]) / (1 + shrinkage / tree.weight[above, None])
    # The root's own step is zero, so pointer doubling sums each path once.
    while above.any():
        values, above = values + values[above], above[above]
    values += plain[0]
    if tree.values.width > 1:
        np.clip(values, 0, 1, out=values)
    return replace(tree, values=NodeValues.from_dense(values))


def held_out(matrix: Matrix, rows: Ints, targets: Floats, weights: Floats) -> HeldOut:
    return HeldOut(matrix, np.array(rows, dtype=np.int64), targets, weights)


def _node_losses(
    tree: Tree, held: HeldOut, regression: bool, shrinkages: Floats
) -> tuple[Floats, Floats]:
    values = tree.values
    squared, mistakes = np.empty((len(tree), len(shrinkages))), np.empty(len(tree))
    measure_losses(
        Splits(*(getattr(tree, name) for name in Splits._fields)),
        Answers(tree.weight, values.starts, values.columns, values.numbers),
        held._replace(rows=held.rows.copy()),
        regression,
        shrinkages,
        squared,
        mistakes,
        np.empty((len(tree), 4), dtype=np.int64),
        # A path has fewer splits than the tree has leaves. Pages never reached cost nothing.
        np.empty((tree.leaf_count + 1, len(shrinkages), values.width)),
        np.empty((2, values.width)),
    )
    return squared, mistakes
