"""R², RMSE and MAE."""

import math

import numpy as np

from cartserve.metrics.intervals import r2_interval
from cartserve.model.arrays import Floats
from cartserve.model.report import Score, ScoreMethod


def score_numbers(
    method: ScoreMethod, truth: Floats, answers: Floats, guesses: Floats, weights: Floats
) -> Score:
    shares = weights / weights.sum()
    shifted = truth - truth[0]
    centred = shifted - np.average(shifted, weights=shares)
    # Squares of very large or very small targets would leave the range of a double.
    unit = float(max(np.abs(centred).max(), np.abs(truth - answers).max())) or 1.0
    errors = shares * np.square((truth - answers) / unit)
    deviations = shares * np.square(centred / unit)
    with np.errstate(over="ignore"):
        baseline = _r2(shares * np.square((truth - guesses) / unit), deviations)
    r2 = _r2(errors, deviations)
    varies = errors.any() and deviations.any()
    return Score(
        method=method,
        rows=len(truth),
        metric="r2",
        score=r2,
        interval=list(map(_bounded, r2_interval(errors, deviations))) if varies else [r2, r2],
        baseline=baseline,
        r2=r2,
        rmse=math.sqrt(errors.sum()) * unit,
        mae=float((shares * np.abs(truth - answers)).sum()),
    )


def _r2(errors: Floats, deviations: Floats) -> float:
    """For a constant truth: 1 if it is met exactly, else 0, as in scikit-learn."""
    if not deviations.any():
        return 0.0 if errors.any() else 1.0
    return _bounded(1 - float(errors.sum()) / float(deviations.sum()))


def _bounded(r2: float) -> float:
    """JSON has no infinity."""
    return max(r2, -1e300)
