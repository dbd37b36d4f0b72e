"""D²: the share of a model's own loss that it explains, where that is not the squared error."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.metrics.intervals import r2_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.params.base import Objective

_LEAST_RATIO = 1e-6
"""Of a prediction to its target. It keeps the deviance finite where a leaf predicts 0."""


def d2_fields(rows: ScoredRows, objective: Objective | None) -> dict[str, Any]:
    """Give the fields of a `Score`. There are none where the rows do not define D²."""
    if objective is None or (objective.power is None and objective.criterion != "absolute_error"):
        return {}
    if objective.power is not None and not _has_deviance(rows.targets, objective.power):
        return {}
    shares = rows.weights / rows.weights.sum()
    errors, of_baseline, of_constant = (
        shares * losses_of_numbers(rows.targets, each, objective)
        for each in (rows.predictions.numbers(), rows.baselines, best_constants(rows, objective))
    )
    if not of_constant.any():
        return {}
    d2 = 1 - float(errors.sum() / of_constant.sum())
    return {
        "d2": d2,
        "d2_interval": r2_interval(errors, of_constant, rows) if errors.any() else [d2, d2],
        # The baseline is a mean, which absolute error would beat with no more than a median.
        "d2_baseline": 1 - float(of_baseline.sum() / of_constant.sum())
        if objective.power is not None
        else 0.0,
    }


def losses_of_numbers(targets: Floats, predictions: Floats, objective: Objective) -> Floats:
    if objective.power is not None and _has_deviance(targets, objective.power):
        return half_deviance(targets, predictions, objective.power)
    errors: Floats = np.abs(targets - predictions)
    return errors if objective.criterion == "absolute_error" else np.square(errors)


def half_deviance(targets: Floats, predictions: Floats, power: float) -> Floats:
    """Of the Tweedie distribution with this power, from Poisson's at 1 to the gamma's at 2."""
    predictions, is_positive = np.maximum(predictions, _LEAST_RATIO * targets), targets > 0
    ratios = np.divide(targets, predictions, out=np.ones(len(targets)), where=is_positive)
    logs = np.log(ratios)
    shares = ratios * _box_cox(logs, 1 - power) - _box_cox(logs, 2 - power)
    if not is_positive.all():
        shares[~is_positive] = 1 / (2 - power)
    deviances: Floats = np.maximum(shares, 0) * predictions ** (2 - power)
    return deviances


def _box_cox(logs: Floats, exponent: float) -> Floats:
    """(x ** exponent - 1) / exponent from the logarithm of x, which is its limit at 0."""
    return np.expm1(exponent * logs) / exponent if exponent else logs


def _has_deviance(targets: Floats, power: float) -> bool:
    return bool((targets > 0).all() if power == 2 else (targets >= 0).all())


def best_constants(rows: ScoredRows, objective: Objective) -> Floats:
    """For each row, the mean or the median of its window."""
    windows = np.zeros(len(rows.targets), np.int64) if rows.windows is None else rows.windows
    constants = np.zeros(len(windows))
    for window in np.unique(windows[rows.weights > 0]):
        targets, weights = (each[windows == window] for each in (rows.targets, rows.weights))
        constants[windows == window] = (
            np.quantile(targets, 0.5, weights=weights, method="inverted_cdf")
            if objective.criterion == "absolute_error"
            else np.average(targets, weights=weights)
        )
    return constants
