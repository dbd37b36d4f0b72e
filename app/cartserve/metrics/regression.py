"""R², RMSE and MAE, and the predictions against the truth."""

import math

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.metrics.intervals import r2_interval
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.reports.score import AnswerBin, Score, ScoreMethod

_LOWEST_R2 = -1e300
_MOST_BINS, _FEWEST_ROWS_IN_A_BIN = 15, 5
"""No bin tells of a single row."""


def score_numbers(rows: ScoredRows, method: ScoreMethod) -> Score:
    truth, predictions, weights = rows.targets, rows.predictions.numbers(), rows.weights
    shares = weights / weights.sum()
    shifted = truth - truth[0]
    centred = shifted - _means(shifted, shares, rows.windows)
    # Squares of very large or very small targets would leave the range of a double.
    scale = float(max(np.abs(centred).max(), np.abs(truth - predictions).max())) or 1.0
    errors = shares * np.square((truth - predictions) / scale)
    deviations = shares * np.square(centred / scale)
    with np.errstate(over="ignore"):
        baseline = _r2(shares * np.square((truth - rows.baselines) / scale), deviations)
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
        mae=float((shares * np.abs(truth - predictions)).sum()),
    )


def bin_predictions(rows: ScoredRows) -> list[AnswerBin] | None:
    """In bins of about as many rows. Equal predictions stay together."""
    predictions = rows.predictions.numbers()
    n_bins = min(_MOST_BINS, rows.count // (2 * _FEWEST_ROWS_IN_A_BIN))
    if n_bins < 2:
        return None
    edges = np.quantile(predictions, np.arange(1, n_bins) / n_bins, method="lower")
    bin_of_row, shares = edges.searchsorted(predictions), rows.weights / rows.weights.max()
    counts, totals = np.bincount(bin_of_row, rows.repeats), np.bincount(bin_of_row, shares)

    def means(values: Floats) -> Floats:
        return np.bincount(bin_of_row, shares * values) / np.where(totals > 0, totals, 1)

    errors = rows.targets - predictions
    predicted, bias = means(predictions), means(errors)
    deviation = np.sqrt(means((errors - bias[bin_of_row]) ** 2))
    return [
        AnswerBin(
            rows=round(counts[index]),
            predicted=predicted[index],
            actual=predicted[index] + bias[index],
            deviation=deviation[index],
        )
        for index in np.flatnonzero((counts >= _FEWEST_ROWS_IN_A_BIN) & (totals > 0))
    ]


def _means(values: Floats, shares: Floats, windows: Ints | None) -> Floats | float:
    """One mean for all would count the rise from window to window as something explained."""
    if windows is None:
        return float(np.average(values, weights=shares))
    totals = np.bincount(windows, shares)
    return (np.bincount(windows, shares * values) / np.where(totals > 0, totals, 1))[windows]


def _r2(errors: Floats, deviations: Floats) -> float:
    """For a constant truth: 1 if it is met exactly, else 0, as in scikit-learn."""
    if not deviations.any():
        return 0.0 if errors.any() else 1.0
    return _bounded(1 - float(errors.sum()) / float(deviations.sum()))


def _bounded(r2: float) -> float:
    """JSON has no infinity."""
    return max(r2, _LOWEST_R2)
