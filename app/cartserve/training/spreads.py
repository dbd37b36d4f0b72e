"""Measure the errors that a regression model's prediction intervals are made from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartserve.model.arrays import Floats, Ints
from cartserve.model.intervals import Errors
from cartserve.model.job import Examples
from cartserve.training.learners.cart import CartLearner, LearnedTree
from cartserve.training.preparation import Prepared
from cartserve.training.validation.folds import Splitter
from cartserve.training.validation.pruning_paths import rounded

_PRIOR_ROWS = 5
"""A parent's variance counts in its child's as much as this many rows do."""
_LEAST_SPREAD = 1e-6
"""Against the root's."""
_MOST_QUANTILES = 399


class Trial(NamedTuple):
    """A tree, and some rows that it did not see."""

    learned: LearnedTree
    examples: Examples
    rows: Ints


def spreads_of(learned: LearnedTree) -> Floats:
    """For each node, the usual size of its errors."""
    tree, own_values = learned.tree, learned.unshrunk_values.numbers
    variances = tree.impurity
    if learned.settings.criterion == "absolute_error":
        variances = tree.impurity**2
    elif learned.settings.criterion == "poisson":
        variances = 2 * own_values * tree.impurity
    variances = variances + (tree.values.numbers - own_values) ** 2

    # smoothed = own + carried * (the parent's smoothed), summed along each path by doubling.
    counts, ancestor = np.maximum(tree.samples, 1), tree.parent
    own, carried = (
        counts * variances / (counts - 1 + _PRIOR_ROWS),
        _PRIOR_ROWS / (counts - 1 + _PRIOR_ROWS),
    )
    own[0], carried[0] = variances[0], 0.0
    while carried.any():
        own, carried, ancestor = (
            own + carried * own[ancestor],
            carried * carried[ancestor],
            ancestor[ancestor],
        )
    spreads: Floats = np.maximum(np.sqrt(own), _LEAST_SPREAD * (np.sqrt(own[0]) or 1.0))
    return spreads


def trials_of(final: LearnedTree, prepared: Prepared, splitter: Splitter) -> list[Trial]:
    """Trees with the final one's settings, which are not chosen again."""
    settings = final.settings
    if settings.pruning != "reduced_error":
        settings = settings.changed(pruning="none")
    learner = CartLearner(splitter, settings)
    return [
        Trial(learner.learn(fold.train), prepared.examples, fold.test)
        for fold in splitter.scoring_folds()
    ]


def measure_errors(final: LearnedTree, prepared: Prepared, trials: list[Trial]) -> Errors:
    """`trials` are on a test table, or on the folds of the score.

    If those hold out later rows, rows from within the training period get errors of their own.
    """
    splitter, examples = prepared.splitter, prepared.examples
    errors = Errors(quantiles=_quantiles(trials), never_negative=bool(examples.targets.min() >= 0))
    if splitter.times is None or trials[0].examples is not examples:
        return errors
    within = trials_of(final, prepared, replace(splitter, times=None))
    return Errors(
        quantiles=_quantiles(within),
        later_quantiles=errors.quantiles,
        latest_time=splitter.times.max(),
        never_negative=errors.never_negative,
    )


def _quantiles(trials: Iterable[Trial]) -> list[float]:
    errors, weights = [], []
    for learned, examples, rows in trials:
        answers = learned.answer(examples.features, rows)
        with np.errstate(over="ignore"):
            misses = (examples.targets[rows] - answers.numbers()) / spreads_of(learned)[
                answers.chosen
            ]
        errors.append(misses.clip(-1e99, 1e99))
        weights.append(np.ones(len(rows)) if examples.weights is None else examples.weights[rows])
    pooled, pooled_weights = np.concatenate(errors), np.concatenate(weights)
    n_shares = min(len(pooled), _MOST_QUANTILES) + 1
    shares = np.arange(1, n_shares) / n_shares
    found = np.quantile(pooled, shares, weights=pooled_weights, method="inverted_cdf")
    return list(map(rounded, found.tolist()))
