"""A forest's defaults for a table, and the choice of its leaf size."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE
from cartserve.model.tree import Tree
from cartserve.params.forest import REGRESSION_MAX_FEATURES, ForestParams
from cartserve.training.forest.fitted_forest import FittedForest, Grown, as_forest, grow_trees
from cartserve.training.sorting.training_rows import TrainingRows

_SMALL_TABLE, _TREES_WHEN_SMALL = 10_000, 300
"""Few rows make noisy trees, and cheap ones, so more of them are averaged."""
_ROWS_FOR_SHARES, _LEAST_LEAF_FOR_SHARES = 500, 3
"""From that many rows on, leaves of a few rows give better probabilities than pure ones."""
_ROWS_OF_ALL_TREES = 1_250_000
"""Past this, leaves hold more rows, so that the forest stays near half a million leaves."""
_LEAF_FACTORS = 3, 9, 27
_CLEAR = 2
"""In standard errors."""
_FEWEST_TRIAL_TREES, _MOST_TRIAL_TREES = 2, 15
"""Each leaf size is judged by two forests of so many trees. Many rows make up for few trees."""
_JUDGED_PER_TREE, _FEWEST_JUDGED, _MOST_JUDGED = 1_000, 20_000, 200_000
"""The rows times the trees of such a forest: so many for each tree that was asked for."""


class _Trial(NamedTuple):
    params: ForestParams
    grown: list[Grown]
    errors: Floats
    """Of the same rows in every trial, since the trees draw the same ones."""


def forest_defaults(params: ForestParams, data: TrainingRows) -> ForestParams:
    """Set what was left open. The leaf size is then the smallest that will be tried."""
    is_regression = data.targets.is_regression
    if len(data) < _SMALL_TABLE:
        params = params.with_defaults(n_estimators=_TREES_WHEN_SMALL)
    if is_regression:
        params = params.with_defaults(max_features=REGRESSION_MAX_FEATURES)
    if not params.controls_size:
        for_shares = 1 if is_regression or len(data) < _ROWS_FOR_SHARES else _LEAST_LEAF_FOR_SHARES
        rows_of_all_trees = len(data) * min(params.n_estimators, _TREES_WHEN_SMALL)
        for_size = math.ceil(rows_of_all_trees / _ROWS_OF_ALL_TREES)
        params = params.with_defaults(min_samples_leaf=max(for_shares, for_size))
    return params.with_defaults(
        "criterion", "n_estimators", "max_features", "min_samples_leaf", "random_state"
    )


def chooses_leaf_size(params: ForestParams) -> bool:
    """Sizes are judged by squared error, which would undo the point of `absolute_error`."""
    is_given = params.is_set("min_samples_leaf") or params.controls_size
    return not is_given and params.criterion != "absolute_error"


def with_best_leaf_size(
    data: TrainingRows,
    rows: Ints,
    params: ForestParams,
    on_tree: Callable[[Tree], None],
    may_drop_guard: bool,
) -> tuple[ForestParams, list[Grown]]:
    """Noisy targets want larger leaves. They grow for as long as that lowers the error.

    With `may_drop_guard`, the `category_penalty` goes if it clearly hides a signal. The trees that
    showed all this are the forest's first ones.
    """
    if len(rows) < FEWEST_ROWS_TO_TUNE:
        return params, []
    n_trees = _trees_in_half_a_trial(params, len(rows))

    def trial(candidate: ForestParams) -> _Trial:
        grown = grow_trees(data, rows, candidate, range(2 * n_trees), on_tree)
        halves = [as_forest(data, candidate, half) for half in (grown[:n_trees], grown[n_trees:])]
        return _Trial(candidate, grown, _errors_of(data, rows[: _MOST_JUDGED // n_trees], halves))

    best = trial(params)
    if may_drop_guard:
        unguarded = trial(params.changed(category_penalty=0.0))
        gains = best.errors - unguarded.errors
        if len(gains) and gains.mean() > _CLEAR * gains.std() / math.sqrt(len(gains)):
            best = unguarded
    for factor in _LEAF_FACTORS:
        larger = trial(best.params.changed(min_samples_leaf=factor * params.min_samples_leaf))
        if not larger.errors.sum() < best.errors.sum():
            break
        best = larger
    return best.params, best.grown


def most_discarded_trees(params: ForestParams, n_rows: int, may_drop_guard: bool) -> int:
    """Of the trials that lose, and of the winner's beyond those that were asked for."""
    in_a_trial = 2 * _trees_in_half_a_trial(params, n_rows)
    n_losers = len(_LEAF_FACTORS) + may_drop_guard
    return n_losers * in_a_trial + max(0, in_a_trial - params.n_estimators)


def _trees_in_half_a_trial(params: ForestParams, n_rows: int) -> int:
    n_judged = min(max(params.n_estimators * _JUDGED_PER_TREE, _FEWEST_JUDGED), _MOST_JUDGED)
    return min(max(n_judged // n_rows, _FEWEST_TRIAL_TREES), _MOST_TRIAL_TREES)


def _errors_of(data: TrainingRows, judged: Ints, halves: list[FittedForest]) -> Floats:
    """Estimate each row's squared error, out of bag, in a forest of endless trees.

    Two small forests miss by that forest's miss plus luck of their own. In the product of their
    misses, the luck averages out.
    """
    forests = []
    for half in halves:
        unseen, judged = half.out_of_bag(judged)
        forests.append(unseen)
    one, other = (each.means(data.columns.features, judged) for each in forests)
    targets = data.targets.values[judged]
    for means in (one, other):
        if data.targets.is_regression:
            means[:, 0] -= targets
        else:
            means[np.arange(len(judged)), targets.astype(np.int64)] -= 1
    weights = 1.0 if data.weights is None else data.weights[judged]
    errors: Floats = weights * (one * other).sum(axis=1)
    return errors
