"""Measure the errors that a regression model's prediction intervals are made from."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.intervals import Errors
from cartserve.model.job import Examples
from cartserve.training.preparation import Prepared
from cartserve.training.validation.folds import Fold, Splitter
from cartserve.training.validation.pruning_paths import rounded
from cartserve.training.validation.scoring import Answering

_MOST_QUANTILES = 399


class Learned(Answering, Protocol):
    def spreads(self, matrix: Floats, rows: Ints, answers: Answers) -> Floats:
        """The usual size of the error in each of its `answers` for these rows."""


class Trial(NamedTuple):
    """What a learner made, and some rows that it did not see."""

    learned: Learned
    examples: Examples
    rows: Ints


def trials_on(
    folds: list[Fold], learn: Callable[[Ints], Learned], examples: Examples
) -> list[Trial]:
    return [Trial(learn(fold.train), examples, fold.test) for fold in folds]


def measure_errors(
    prepared: Prepared, trials: list[Trial], trials_by: Callable[[Splitter], list[Trial]]
) -> Errors | None:
    """In regression, from `trials` on a test table or on the rows that the score holds out.

    If those are later rows, rows from within the training period get errors of their own.
    """
    splitter, examples = prepared.splitter, prepared.examples
    if not (trials and splitter.data.targets.is_regression):
        return None
    errors = Errors(quantiles=_quantiles(trials), never_negative=bool(examples.targets.min() >= 0))
    if splitter.times is None or trials[0].examples is not examples:
        return errors
    return Errors(
        quantiles=_quantiles(trials_by(replace(splitter, times=None))),
        later_quantiles=errors.quantiles,
        latest_time=splitter.times.max(),
        never_negative=errors.never_negative,
    )


def _quantiles(trials: Iterable[Trial]) -> list[float]:
    errors, weights = [], []
    for learned, examples, rows in trials:
        answers = learned.answer(examples.features, rows)
        misses = examples.targets[rows] - answers.numbers()
        with np.errstate(over="ignore"):
            misses /= learned.spreads(examples.features, rows, answers)
        errors.append(misses.clip(-1e99, 1e99))
        weights.append(np.ones(len(rows)) if examples.weights is None else examples.weights[rows])
    pooled, pooled_weights = np.concatenate(errors), np.concatenate(weights)
    n_shares = min(len(pooled), _MOST_QUANTILES) + 1
    shares = np.arange(1, n_shares) / n_shares
    found = np.quantile(pooled, shares, weights=pooled_weights, method="inverted_cdf")
    return list(map(rounded, found.tolist()))
