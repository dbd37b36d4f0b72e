"""Choose a tree's size by cross-validation and, by default, its leaf size and shrinkage too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import rounded
from cartserve.model.tree import Tree
from cartserve.params.tree import TreeParams
from cartserve.reports.training import CurvePoint
from cartserve.training.cart.pruning_paths import MOST_LEAVES, PruningPath, measure_paths
from cartserve.training.cart.searches import (
    candidates_of,
    search_for,
)
from cartserve.training.cart.tolerance import tolerated_excess
from cartserve.training.evaluation.folds import FoldMaker


class Selection(NamedTuple):
    """`tree` is grown with `params`, but not yet pruned or shrunk."""

    params: TreeParams
    tree: Tree
    curve: list[CurvePoint] | None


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

    def allowed_losses(path: PruningPath) -> Floats:
        too_large = automatic & (path.n_leaves > MOST_LEAVES)
        return np.where(too_large[:, None], np.inf, path.losses)

    path = min(paths, key=lambda path: allowed_losses(path).min())
    best_shrinkage = int(allowed_losses(path).min(axis=0).argmin())
    losses = allowed_losses(path)[:, best_shrinkage]
    # Small tables are dealt several times, and each row counts once.
    held = rows[np.isin(rows, np.concatenate([fold.test for fold in folds]), kind="table")]
    excess = tolerated_excess(
        losses,
        search.tolerance,
        search.loss_kind,
        data,
        held,
        n_independent,
        len(rows) / n_independent,
    )
    smallest_good_level = np.flatnonzero(losses <= losses.min() + excess)[-1]
    alpha = max(float(path.alphas[smallest_good_level]), params.ccp_alpha)
    params = path.params.changed(
        pruning="cross_validation", ccp_alpha=alpha, shrinkage=float(shrinkages[best_shrinkage])
    )
    return Selection(params, path.tree, _curve(path, best_shrinkage, alpha) if thorough else None)


def _curve(path: PruningPath, shrinkage: int, alpha: float) -> list[CurvePoint]:
    """From the smallest tree to the largest."""
    chosen_level = path.alphas.searchsorted(alpha, side="right") - 1
    return [
        CurvePoint(
            leaves=int(path.n_leaves[level]),
            ccp_alpha=path.alphas[level],
            loss=path.losses[level, shrinkage],
            chosen=bool(level == chosen_level),
        )
        for level in reversed(range(len(path.alphas)))
    ]
