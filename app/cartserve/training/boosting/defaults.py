"""The parameters that boosting tries on a table, where the caller left them open."""

import math

import numpy as np

from cartserve.basics.rounding import rounded
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.params.boosting import BoostingParams
from cartserve.training.boosting.level_means import ranked_features
from cartserve.training.evaluation.folds import N_FOLDS, FoldMaker
from cartserve.training.sorting.training_rows import TrainingRows

_HIGHEST_RATE, _ROWS_AT_LOWEST_RATE, _RATE_GROWTH = 0.25, 1_500, 0.3
"""A large table needs many more rounds, so its rate rises with this power of the rows."""
_LEAST_DISTANCE = 10
"""The rate times the rounds should reach this, or the model stays close to its base."""
_MOST_TREES, _FEWEST_ROUNDS = 10_000, 100
"""Many classes take a tree each in every round, so fewer rounds are tried."""
_LEAVES_TO_TRY = (5, 32)
"""Small trees suit effects that add up, and large ones effects that work together."""
_LARGE_TABLE, _LEAVES_WHEN_LARGE = 50_000, 48
"""So many rows can feed large trees, and trying a second size would double the time."""
_MOST_LEAVES_BY_DEPTH = 1024
_FEWEST_WORDS = 100
"""Drawing spreads the trees over many weak words. Among few, it would only take more rounds."""
_FEWEST_LEAVES = 6
"""The leaves of a tiny table are so small that it could fill this many."""
_ROWS_PER_COUNTED_GROUP_ROW = 30
"""In a table of a few large groups, a leaf of whole groups would leave nothing to split."""


def stops_early(params: BoostingParams, n_rows: int) -> bool:
    return not params.is_set("n_estimators") and n_rows >= N_FOLDS


def candidates_for(params: BoostingParams, fold_maker: FoldMaker) -> list[BoostingParams]:
    """Give a candidate for each tree size. With early stopping, `n_estimators` is the most tried.

    Default sizes count independent rows, so they are scaled by the rows, or the weight, of one.
    """
    data, rows = fold_maker.data, fold_maker.all_rows
    n_rows, n_independent = len(rows), fold_maker.count_independent(rows)
    group_size, is_chosen = n_rows / n_independent, stops_early(params, n_rows)
    if n_rows < FEWEST_ROWS_TO_TUNE:  # So few rows leave none to spare for draws.
        params = params.with_defaults(
            subsample=1.0, max_features=1.0, min_samples_leaf=max(1, n_rows // _FEWEST_LEAVES)
        )
    if not is_chosen:  # Given rounds are plain boosting, as other libraries have it.
        params = params.with_defaults(
            n_estimators=_FEWEST_ROUNDS, path_smoothing=0.0, rows_per_threshold=0
        )
    most_rounds = min(params.n_estimators, _MOST_TREES // max(1, data.targets.n_classes))
    params = params.with_defaults(n_estimators=max(most_rounds, _FEWEST_ROUNDS))
    rate = params.learning_rate * max(1, n_independent / _ROWS_AT_LOWEST_RATE) ** _RATE_GROWTH
    leaf_scale = min(group_size, n_rows / _ROWS_PER_COUNTED_GROUP_ROW + 1)
    params = params.with_loss().with_defaults(
        "subsample",
        "max_features",
        "random_state",
        learning_rate=_short(min(max(rate, _LEAST_DISTANCE / params.n_estimators), _HIGHEST_RATE)),
        l2_regularization=rounded(
            params.l2_regularization * _hessian_scale(params, data) / n_independent
        ),
        min_samples_leaf=round(params.min_samples_leaf * leaf_scale),
        path_smoothing=_short(params.path_smoothing * group_size),
        rows_per_threshold=round(params.rows_per_threshold * group_size),
    )
    if n_words := int(data.columns.info["is_word"].sum()):
        share = min(max(params.word_share, _short(_FEWEST_WORDS / n_words)), 1.0)
        params = params.with_defaults(word_share=share if is_chosen else 1.0)
    sizes = _leaves_to_try(params, is_chosen, n_independent)
    candidates = [params.changed(max_leaf_nodes=size) for size in sizes]
    if is_chosen and not params.is_set("level_means") and len(ranked_features(data)):
        return [each.changed(level_means=on) for on in (False, True) for each in candidates]
    return candidates


def _hessian_scale(params: BoostingParams, data: TrainingRows) -> float:
    """The rows' weight. A Tweedie loss's hessians grow with the target too, in whatever unit."""
    weights, power = data.weights_at(np.arange(len(data))), params.objective.power
    total = math.fsum(weights.tolist())
    if power is None:
        return total
    return total * math.pow(math.fsum((weights * data.targets.values).tolist()) / total, 2 - power)


def _leaves_to_try(params: BoostingParams, is_chosen: bool, n_independent: int) -> tuple[int, ...]:
    if params.is_set("max_leaf_nodes"):
        return (params.max_leaf_nodes,)
    if params.max_depth > 0:
        return (min(2 ** min(params.max_depth, 31), _MOST_LEAVES_BY_DEPTH),)
    if not is_chosen:
        return (params.max_leaf_nodes,)
    return (_LEAVES_WHEN_LARGE,) if n_independent >= _LARGE_TABLE else _LEAVES_TO_TRY


def _short(number: float) -> float:
    return float(f"{number:.2g}")
