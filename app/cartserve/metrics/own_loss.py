"""D²: the share of a model's own loss that it explains, where that is not the squared error."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.metrics.intervals import r2_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.params.base import Criterion

_LEAST_RATIO = 1e-6
"""Of a prediction to its target. It keeps the deviance finite where a leaf predicts 0."""


def d2_fields(rows: ScoredRows, criterion: Criterion | None) -> dict[str, Any]:
    """Give the fields of a `Score`. There are none where the rows do not define D²."""
    if criterion not in ("poisson", "absolute_error"):
        return {}
    if criterion == "poisson" and rows.targets.min() < 0:
        return {}
    shares = rows.weights / rows.weights.sum()
    errors, of_baseline, of_constant = (
        shares * losses_of_numbers(rows.targets, each, criterion)
        for each in (rows.predictions.numbers(), rows.baselines, _best_constants(rows, criterion))
    )
    if not of_constant.any():
        return {}
    d2 = 1 - float(errors.sum() / of_constant.sum())
    return {
        "d2": d2,
        "d2_interval": r2_interval(errors, of_constant, rows) if errors.any() else [d2, d2],
        # The baseline is a mean, which absolute error would beat with no more than a median.
        "d2_baseline": 1 - float(of_baseline.sum() / of_constant.sum())
        if criterion == "poisson"
        else 0.0,
    }


def losses_of_numbers(targets: Floats, predictions: Floats, criterion: Criterion) -> Floats:
    if criterion == "poisson" and targets.min(initial=0) >= 0:
        return _half_deviance(targets, predictions)
    errors: Floats = np.abs(targets - predictions)
    return errors if criterion == "absolute_error" else np.square(errors)


def _half_deviance(targets: Floats, predictions: Floats) -> Floats:
    predictions = np.maximum(predictions, _LEAST_RATIO * targets)
    ratios = np.divide(targets, predictions, out=np.ones(len(targets)), where=targets > 0)
    deviances: Floats = np.maximum(targets * np.log(ratios) - targets + predictions, 0)
    return deviances


def _best_constants(rows: ScoredRows, criterion: Criterion) -> Floats:
    """For each row, the mean or the median of its window."""
    windows = np.zeros(len(rows.targets), np.int64) if rows.windows is None else rows.windows
    constants = np.zeros(len(windows))
    for window in np.unique(windows[rows.weights > 0]):
        targets, weights = (each[windows == window] for each in (rows.targets, rows.weights))
        constants[windows == window] = (
            np.average(targets, weights=weights)
            if criterion == "poisson"
            else np.quantile(targets, 0.5, weights=weights, method="inverted_cdf")
        )
    return constants
