"""Choose a tree's size by cross-validation and, by default, its leaf size and shrinkage too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import rounded
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.training.cart.pruning.cost_complexity import prune_to_size
from cartserve.training.cart.pruning.levels import MOST_LEAVES
from cartserve.training.cart.pruning_paths import PruningPath, measure_paths
from cartserve.training.cart.searches import candidates_of, search_for
from cartserve.training.cart.size_curve import SizeTrials
from cartserve.training.cart.tolerance import choose_level
from cartserve.training.cart.unpruned import grow_unpruned
from cartserve.training.evaluation.folds import FoldMaker


class Selection(NamedTuple):
    """`tree` is grown with `params`, but not yet pruned by their `ccp_alpha`, or shrunk."""

    params: TreeParams
    tree: Tree
    trials: SizeTrials | None


def select_tree(
    fold_maker: FoldMaker,
    rows: Ints,
    params: TreeParams,
    thorough: bool,
    on_progress: Callable[[float], None],
) -> Selection:
    """The smallest tree whose loss is within the tolerance of the best.

    With the other settings fixed to those chosen, the choice comes out the same again.
    """
    data, n_independent = fold_maker.data, fold_maker.count_independent(rows)
    automatic, search = params.pruning == "auto", search_for(data, params)
    candidates = (
        candidates_of(data, len(rows), n_independent, params, search) if automatic else [params]
    )
    shrinkages = np.array([params.shrinkage])
    if automatic and not params.is_set("shrinkage"):
        doublings = 2.0 ** np.arange(search.most_shrinkage.bit_length())
        shrinkages = np.append(0.0, doublings) * rounded(data.weight_of(rows) / n_independent)
    folds = fold_maker.choosing_folds(rows, thorough)
    paths = measure_paths(data, rows, folds, candidates, shrinkages, search.loss_kind, on_progress)
    most_leaves = params.leaf_budget or (MOST_LEAVES if automatic else np.inf)

    def allowed_losses(path: PruningPath) -> Floats:
        return np.where(path.levels.n_leaves[:, None] > most_leaves, np.inf, path.losses)

    path = min(paths, key=lambda path: allowed_losses(path).min())
    best_shrinkage = int(allowed_losses(path).min(axis=0).argmin())
    losses = allowed_losses(path)[:, best_shrinkage]
    tolerance = None if params.leaf_budget else search.tolerance
    level = choose_level(losses, tolerance, search.loss_kind, fold_maker, rows, folds)
    params = path.params.changed(shrinkage=float(shrinkages[best_shrinkage]))
    if path.tree is None or path.levels.alphas is None:
        tree = prune_to_size(grow_unpruned(data, params, rows), path.levels.n_leaves[level])
    else:
        alpha = max(float(path.levels.alphas[level]), params.ccp_alpha)
        level = int(path.levels.alphas.searchsorted(alpha, side="right")) - 1
        tree, params = path.tree, params.changed(pruning="cross_validation", ccp_alpha=alpha)
    trials = SizeTrials(paths, path, folds, best_shrinkage, level) if thorough else None
    return Selection(params, tree, trials)
