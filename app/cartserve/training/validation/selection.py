"""Choose a tree's size by cross-validation and, by default, its leaf size and shrinkage too."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.report import CurvePoint
from cartserve.model.tree import Tree
from cartserve.training.growing.training_rows import TrainingRows
from cartserve.training.kernels.layout import FREE_LEVELS
from cartserve.training.validation.folds import LARGE_TABLE, N_FOLDS, Fold, make_folds, reshuffled
from cartserve.training.validation.pruning_paths import (
    MOST_LEAVES,
    PruningPath,
    measure_paths,
    rounded,
)

_GROWN_LEAVES = 4 * MOST_LEAVES
_LEAF_SIZES, _LEAF_SIZES_WHEN_LARGE = (1, 3, 10, 20), (1, 20)
_FEWEST_LEAVES_OF_A_SIZE = 10
_SHRINKAGES = np.array([0.0, 1, 2, 4, 8, 16, 32, 64])
_TOLERANCE = 0.005
_LUCKY_ROWS = 4
"""On pure noise, the best tree can lead a single leaf by about this many rows' loss."""
_SMALL_TABLE, _REPEATS_WHEN_SMALL = 3_000, 3
_ENOUGH_HELD_OUT_ROWS = 60_000


@dataclass(frozen=True, eq=False)
class Selection:
    """`tree` is grown with `settings`, but not yet pruned or shrunk."""

    settings: Hyperparameters
    tree: Tree
    curve: list[CurvePoint] | None = None


def select_tree(
    data: TrainingRows,
    rows: Ints,
    asked: Hyperparameters,
    thorough: bool,
    on_progress: Callable[[float], None],
) -> Selection:
    """The smallest tree whose loss is within the tolerance of the best.

    With the other settings fixed to those chosen, the choice comes out the same again.
    """
    automatic = asked.pruning == "auto"
    candidates = _candidates(data, len(rows), asked) if automatic else [asked]
    shrinkages = np.array([asked.shrinkage or 0.0])
    if automatic and asked.shrinkage is None:
        shrinkages = _SHRINKAGES * rounded(data.weight_of(rows) / len(rows))
    folds = _folds(data, rows, thorough)
    paths = measure_paths(data, rows, folds, candidates, shrinkages, on_progress)

    def allowed_losses(path: PruningPath) -> Floats:
        too_large = automatic & (path.n_leaves > MOST_LEAVES)
        return np.where(too_large[:, None], np.inf, path.losses)

    path = min(paths, key=lambda path: allowed_losses(path).min())
    best_shrinkage = int(allowed_losses(path).min(axis=0).argmin())
    losses = allowed_losses(path)[:, best_shrinkage]
    tolerance = max(_TOLERANCE, _LUCKY_ROWS / len(rows))
    smallest_good_level = np.flatnonzero(losses <= losses.min() * (1 + tolerance))[-1]
    alpha = max(float(path.alphas[smallest_good_level]), asked.ccp_alpha or 0.0)
    settings = path.settings.changed(
        pruning="cross_validation", ccp_alpha=alpha, shrinkage=float(shrinkages[best_shrinkage])
    )
    return Selection(settings, path.tree, _curve(path, best_shrinkage, alpha) if thorough else None)


def _candidates(data: TrainingRows, n_rows: int, asked: Hyperparameters) -> list[Hyperparameters]:
    sizes = _LEAF_SIZES_WHEN_LARGE if n_rows >= LARGE_TABLE else _LEAF_SIZES
    candidates = [
        asked.changed(max_leaf_nodes=_GROWN_LEAVES, min_samples_leaf=size)
        for size in sizes
        if size == 1 or size * _FEWEST_LEAVES_OF_A_SIZE <= n_rows
    ]
    info = data.columns.info
    has_many_levels = (info["n_distinct"][info["is_category"]] > FREE_LEVELS).any()
    if has_many_levels and asked.category_penalty is None:
        return candidates[:1] + [each.changed(category_penalty=1.0) for each in candidates]
    return candidates


def _folds(data: TrainingRows, rows: Ints, thorough: bool) -> list[Fold]:
    """Small tables need more folds for a steady choice, and large ones fewer."""
    repeats = _REPEATS_WHEN_SMALL if thorough and len(rows) < _SMALL_TABLE else 1
    enough_folds = ceil(_ENOUGH_HELD_OUT_ROWS * N_FOLDS / len(rows))
    return [
        fold
        for seed in range(1, repeats + 1)
        for fold in make_folds(data, reshuffled(rows, seed), most=enough_folds)
    ]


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
