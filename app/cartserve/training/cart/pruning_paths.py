"""Cross-validate candidate trees at every level of pruning and shrinkage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import rounded
from cartserve.compiled.threads import map_on_threads
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.cart.growing.grower import grow_on_rows
from cartserve.training.cart.kernels.arguments import as_held_out
from cartserve.training.cart.pruning.cost_complexity import collapse_alphas
from cartserve.training.cart.pruning.losses import loss_curve
from cartserve.training.evaluation.folds import Fold
from cartserve.training.sorting.training_rows import TrainingRows

MOST_LEAVES = 256
"""Of a tree whose size is chosen by default."""
_MOST_LEVELS = 48
"""Of pruning that are tried. They are spread evenly over the logarithm of the leaves."""
_CELLS_FOR_PARALLEL_TREES = range(10_000, 8_000_000)
"""Below, threads cost more than they save. Above, a copy per thread costs too much memory."""


@dataclass(frozen=True, eq=False)
class PruningPath:
    """A candidate's unpruned tree of all rows, and how its like did over the folds."""

    params: TreeParams
    tree: Tree
    alphas: Floats
    """Shape (n_levels,), rising."""
    n_leaves: Ints
    """Shape (n_levels,)."""
    losses: Floats
    """Shape (n_levels, n_shrinkages): the mean loss."""


def measure_paths(
    data: TrainingRows,
    rows: Ints,
    folds: list[Fold],
    candidates: list[TreeParams],
    shrinkages: Floats,
    loss_kind: int,
    on_progress: Callable[[float], None],
) -> list[PruningPath]:
    """`on_progress` hears shares that add up to 1."""
    n_trees = len(candidates) * (1 + len(folds))
    trees_at_once, threads_per_tree = 1, data.columns.threads
    if data.columns.features.size in _CELLS_FOR_PARALLEL_TREES:
        trees_at_once, threads_per_tree = data.columns.most_threads, 1

    def grow(params: TreeParams, some_rows: Ints) -> Tree:
        tree = grow_on_rows(data, params, some_rows, threads_per_tree)
        on_progress(1 / n_trees)
        return tree

    trees = map_on_threads(lambda params: grow(params, rows), candidates, trees_at_once)
    levels = [_pruning_levels(tree) for tree in trees]

    def try_on_fold(task: tuple[int, Fold]) -> Floats:
        candidate, fold = task
        tree, alphas = grow(candidates[candidate], fold.train), levels[candidate][0]
        held = as_held_out(data, fold.test)
        return loss_curve(tree, held, loss_kind, data.class_costs, alphas, shrinkages)

    tasks = list(product(range(len(candidates)), folds))
    curves = map_on_threads(try_on_fold, tasks, trees_at_once)
    held_out_weight = sum(data.weight_of(fold.test) for fold in folds) or 1.0
    paths = []
    for index, (alphas, n_leaves) in enumerate(levels):
        total = reduce(np.add, curves[index * len(folds) : (index + 1) * len(folds)])
        losses = total / held_out_weight
        paths.append(PruningPath(candidates[index], trees[index], alphas, n_leaves, losses))
    return paths


def _pruning_levels(tree: Tree) -> tuple[Floats, Ints]:
    """Rising alphas that span the tree's pruning path, and the leaves left at each."""
    collapses = np.sort(collapse_alphas(tree)[tree.splits])
    roots = np.sqrt(np.unique(collapses))
    # Between two collapses, and at the end so high that every fold's tree is a single leaf.
    alphas = np.concatenate(
        [[0.0], roots[1:] * roots[:-1], [2 * collapses.max(initial=tree.impurity[0])]]
    )

    def leaves_at(alphas: Floats) -> Ints:
        return 1 + len(collapses) - collapses.searchsorted(alphas, side="right")

    if len(alphas) > _MOST_LEVELS:
        sizes = np.append(np.geomspace(1, tree.leaf_count, _MOST_LEVELS), MOST_LEAVES)
        alphas = alphas[(-leaves_at(alphas)).searchsorted(-sizes).clip(max=len(alphas) - 1)]
    alphas = np.array(sorted({rounded(alpha) for alpha in alphas.tolist()}))
    return alphas, leaves_at(alphas)
