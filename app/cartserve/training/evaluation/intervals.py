"""Measure the errors that a regression model's prediction intervals are made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import rounded
from cartserve.jobs.dataset import Examples
from cartserve.model.predictions import Predictions
from cartserve.reports.intervals import Errors, SpreadCurve
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.scoring import Predicting
from cartserve.training.preparation import Prepared

_MOST_QUANTILES = 399
_ROWS_PER_RUN, _MOST_RUNS = 150, 10
_LEAST_SPREAD = 0.02
"""Against the mean size of all errors."""


class Learned(Predicting, Protocol):
    def spreads(self, matrix: Floats, rows: Ints, predictions: Predictions) -> Floats:
        """The usual size of the error in each of its `predictions` for these rows."""


Made = TypeVar("Made", bound=Predicting, covariant=True)


@dataclass(frozen=True, eq=False)
class Trial(Generic[Made]):
    """What a learner made, and some rows that it did not see."""

    learned: Made
    examples: Examples
    rows: Ints

    @cached_property
    def predictions(self) -> Predictions:
        return self.learned.predict(self.examples.features, self.rows)

    @property
    def weights(self) -> Floats:
        weights = self.examples.weights
        return np.ones(len(self.rows)) if weights is None else weights[self.rows]

    def misses(self) -> Floats:
        return self.examples.targets[self.rows] - self.predictions.numbers()


def trials_on(
    folds: list[Fold], learn: Callable[[Ints], Made], examples: Examples
) -> list[Trial[Made]]:
    return [Trial(learn(fold.train), examples, fold.test) for fold in folds]


def own_spreads(trial: Trial[Learned]) -> Floats:
    return trial.learned.spreads(trial.examples.features, trial.rows, trial.predictions)


def measure_errors(
    prepared: Prepared,
    trials: Sequence[Trial[Made]],
    trials_by: Callable[[FoldMaker], Sequence[Trial[Made]]],
    spreads_of: Callable[[Trial[Made]], Floats],
) -> Errors | None:
    """In regression, from `trials` on a test table or on the rows that the score holds out.

    If those are later rows, rows from within the training period get errors of their own.
    """
    fold_maker, examples = prepared.fold_maker, prepared.examples
    if not (trials and fold_maker.data.targets.is_regression):
        return None
    never_negative = bool(examples.targets.min() >= 0)
    if fold_maker.times is None or trials[0].examples is not examples:
        return Errors(quantiles=_quantiles(trials, spreads_of), never_negative=never_negative)
    return Errors(
        quantiles=_quantiles(trials_by(replace(fold_maker, times=None)), spreads_of),
        # One period's errors tend to lie on one side, and the next one's may lie on the other.
        later_quantiles=_quantiles(trials, spreads_of, mirrored=True),
        latest_time=fold_maker.times.max(),
        never_negative=never_negative,
    )


def fit_spread_curve(trials: Sequence[Trial[Predicting]]) -> SpreadCurve:
    """The mean size of the errors, in a few runs of rising answers."""
    predictions = np.concatenate([trial.predictions.numbers() for trial in trials])
    sizes = np.abs(np.concatenate([trial.misses() for trial in trials]))
    weights = np.concatenate([trial.weights for trial in trials])
    least = _LEAST_SPREAD * float(np.average(sizes, weights=weights)) or 1.0
    n_runs = min(max(len(predictions) // _ROWS_PER_RUN, 1), _MOST_RUNS)
    edges = np.quantile(predictions, np.arange(1, n_runs) / n_runs)
    _, run_of_row = np.unique(edges.searchsorted(predictions), return_inverse=True)
    middles, spreads = (
        np.bincount(run_of_row, weights * each) / np.bincount(run_of_row, weights)
        for each in (predictions, sizes)
    )
    return SpreadCurve(
        answers=np.sort(middles).clip(-1e100, 1e100).tolist(),
        spreads=np.maximum(spreads, least).tolist(),
    )


def _quantiles(
    trials: Sequence[Trial[Made]],
    spreads_of: Callable[[Trial[Made]], Floats],
    mirrored: bool = False,
) -> list[float]:
    with np.errstate(over="ignore"):
        errors = [trial.misses() / spreads_of(trial) for trial in trials]
    pooled = np.concatenate(errors).clip(-1e99, 1e99)
    pooled_weights = np.concatenate([trial.weights for trial in trials])
    n_shares = min(len(pooled), _MOST_QUANTILES) + 1
    shares = np.arange(1, n_shares) / n_shares
    if mirrored:
        pooled, pooled_weights = np.append(pooled, -pooled), np.tile(pooled_weights, 2)
    found = np.quantile(pooled, shares, weights=pooled_weights, method="inverted_cdf")
    return list(map(rounded, found.tolist()))
