"""R², RMSE and MAE."""

import math

import numpy as np

from cartserve.metrics.intervals import r2_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.arrays import Floats
from cartserve.model.report import Score, ScoreMethod

_LOWEST_R2 = -1e300


def score_numbers(rows: ScoredRows, method: ScoreMethod) -> Score:
    truth, answers, weights = rows.targets, rows.answers.numbers(), rows.weights
    shares = weights / weights.sum()
    shifted = truth - truth[0]
    centred = shifted - np.average(shifted, weights=shares)
    # Squares of very large or very small targets would leave the range of a double.
    scale = float(max(np.abs(centred).max(), np.abs(truth - answers).max())) or 1.0
    errors = shares * np.square((truth - answers) / scale)
    deviations = shares * np.square(centred / scale)
    with np.errstate(over="ignore"):
        baseline = _r2(shares * np.square((truth - rows.baseline_answers) / scale), deviations)
    r2 = _r2(errors, deviations)
    interval = [r2, r2]
    if errors.any() and deviations.any():
        interval = [_bounded(end) for end in r2_interval(errors, deviations, rows)]
    return Score(
        method=method,
        rows=rows.count,
        metric="r2",
        score=r2,
        interval=interval,
        baseline=baseline,
        r2=r2,
        rmse=math.sqrt(errors.sum()) * scale,
        mae=float((shares * np.abs(truth - answers)).sum()),
    )


def _r2(errors: Floats, deviations: Floats) -> float:
    """For a constant truth: 1 if it is met exactly, else 0, as in scikit-learn."""
    if not deviations.any():
        return 0.0 if errors.any() else 1.0
    return _bounded(1 - float(errors.sum()) / float(deviations.sum()))


def _bounded(r2: float) -> float:
    """JSON has no infinity."""
    return max(r2, _LOWEST_R2)
