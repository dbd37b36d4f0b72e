"""Cross-validate candidate trees at every level of pruning and shrinkage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.model.decisions import DecisionRule
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.binned.look_ahead import ERROR_WEIGHT
from cartserve.training.cart.kernels.arguments import as_held_out
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.pruning.levels import Levels
from cartserve.training.cart.pruning.losses import loss_curve, node_errors, sum_by_level
from cartserve.training.cart.unpruned import OVERGROWTH, grow_unpruned
from cartserve.training.evaluation.folds import Fold
from cartserve.training.sorting.training_rows import TrainingRows

_CELLS_FOR_PARALLEL_TREES = range(10_000, 8_000_000)
"""Below, threads cost more than they save. Above, a copy per thread costs too much memory."""


@dataclass(frozen=True, eq=False)
class PruningPath:
    """How a candidate did over the folds."""

    params: TreeParams
    tree: Tree | None
    """Its unpruned tree of all rows, if the levels were taken from that."""
    levels: Levels
    fold_trees: list[Tree]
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
    n_trees = len(candidates) * len(folds) + sum(not each.leaf_budget for each in candidates)
    trees_at_once, threads_per_tree = 1, data.columns.threads
    if data.columns.n_entries in _CELLS_FOR_PARALLEL_TREES:
        trees_at_once, threads_per_tree = data.columns.most_threads, 1

    def grow(params: TreeParams, some_rows: Ints) -> Tree:
        tree = grow_unpruned(data, params, some_rows, threads_per_tree)
        on_progress(1 / n_trees)
        return tree

    def find_levels(params: TreeParams) -> tuple[Tree | None, Levels]:
        if (budget := params.leaf_budget) is None:
            tree = grow(params, rows)
            return tree, Levels.by_alpha(tree)
        # A greedy tree has more leaves anyway, and so can tell what a larger budget would bring.
        beyond = () if params.look_ahead else (2 * budget, OVERGROWTH * budget)
        return None, Levels.by_size(budget, beyond)

    found = map_on_threads(find_levels, candidates, trees_at_once)

    def try_on_fold(task: tuple[int, Fold]) -> tuple[Tree, Floats]:
        candidate, fold = task
        tree, levels = grow(candidates[candidate], fold.train), found[candidate][1]
        held = as_held_out(data, fold.test)
        curve = loss_curve(tree, held, loss_kind, data.class_costs, levels, shrinkages)
        if candidates[candidate].leaf_budget is not None and data.rule is not None:
            curve += ERROR_WEIGHT * _errors_by_level(tree, held, levels, data.rule)
        return tree, curve

    tasks = list(product(range(len(candidates)), folds))
    trials = map_on_threads(try_on_fold, tasks, trees_at_once)
    held_out_weight = sum(data.weight_of(fold.test) for fold in folds) or 1.0
    paths = []
    for index, (tree, levels) in enumerate(found):
        trees, curves = zip(*trials[index * len(folds) : (index + 1) * len(folds)], strict=True)
        losses = reduce(np.add, curves) / held_out_weight
        paths.append(PruningPath(candidates[index], tree, levels, list(trees), losses))
    return paths


def _errors_by_level(tree: Tree, held: HeldOut, levels: Levels, rule: DecisionRule) -> Floats:
    """Shape (n_levels, 1): the cost of the wrong classes, where a usual error costs 1."""
    costs = rule.error_costs()
    costs -= costs.min(axis=1, keepdims=True)
    costs /= costs.sum() / max(1, costs.size - len(costs)) or 1.0
    return sum_by_level(tree, levels, node_errors(tree, held, "gini", rule, costs)[:, None])
