"""Measure the errors that a regression model's prediction intervals are made from."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.rounding import rounded
from cartserve.jobs.dataset import Examples
from cartserve.reports.intervals import Errors, SpreadCurve
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows

_MOST_QUANTILES = 399
"""They allow a coverage of up to 99.5%."""
_MOST_ROWS_OUT_OF_BAG = 20_000
"""The residual scales of a forest take a second walk through all its trees."""
_ROWS_PER_RUN, _MOST_RUNS = 150, 10
_LEAST_SCALE = 0.02
"""Against the mean size of all errors."""


def measure_errors(
    scored: HeldOutPredictions,
    within_period: HeldOutPredictions | None,
    examples: Examples,
    fold_maker: FoldMaker,
) -> Errors:
    """Measure the errors on the rows of the score.

    If those are later rows, the errors `within_period` are for rows of the training period.
    """
    parts = _parts_of(scored)
    has_scales = parts[0].first(1).residual_scales() is not None
    curve = None if has_scales else _fit_scale_curve(parts)
    never_negative = bool(examples.targets.min() >= 0)
    if within_period is None or fold_maker.times is None:
        quantiles = _quantiles(parts, curve)
        return Errors(quantiles=quantiles, never_negative=never_negative, spread_curve=curve)
    return Errors(
        quantiles=_quantiles(_parts_of(within_period), curve),
        # One period's errors tend to lie on one side, and the next one's may lie on the other.
        later_quantiles=_quantiles(parts, curve, mirrored=True),
        latest_time=fold_maker.times.max(),
        never_negative=never_negative,
        spread_curve=curve,
    )


def _parts_of(held_out: HeldOutPredictions) -> list[PredictedRows]:
    if held_out.method == "out_of_bag":
        return [part.first(_MOST_ROWS_OUT_OF_BAG) for part in held_out.parts]
    return held_out.parts


def _fit_scale_curve(parts: list[PredictedRows]) -> SpreadCurve:
    """Take the mean size of the errors, in a few runs of rising predictions."""
    predictions = np.concatenate([part.predictions.numbers() for part in parts])
    sizes = np.abs(np.concatenate([part.residuals() for part in parts]))
    weights = np.concatenate([part.weights for part in parts])
    least = _LEAST_SCALE * float(np.average(sizes, weights=weights)) or 1.0
    n_runs = min(max(len(predictions) // _ROWS_PER_RUN, 1), _MOST_RUNS)
    edges = np.quantile(predictions, np.arange(1, n_runs) / n_runs)
    _, run_of_row = np.unique(edges.searchsorted(predictions), return_inverse=True)
    middles, scales = (
        np.bincount(run_of_row, weights * each) / np.bincount(run_of_row, weights)
        for each in (predictions, sizes)
    )
    return SpreadCurve(
        answers=np.sort(middles).clip(-1e100, 1e100).tolist(),
        spreads=np.maximum(scales, least).tolist(),
    )


def _scaled_residuals(part: PredictedRows, curve: SpreadCurve | None) -> Floats:
    scales = part.residual_scales() if curve is None else curve.at(part.predictions.numbers())
    assert scales is not None
    with np.errstate(over="ignore"):
        return (part.residuals() / scales).clip(-1e99, 1e99)


def _quantiles(
    parts: list[PredictedRows], curve: SpreadCurve | None, mirrored: bool = False
) -> list[float]:
    residuals = np.concatenate([_scaled_residuals(part, curve) for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    n_shares = min(len(residuals), _MOST_QUANTILES) + 1
    shares = np.arange(1, n_shares) / n_shares
    if mirrored:
        residuals, weights = np.append(residuals, -residuals), np.tile(weights, 2)
    found = np.quantile(residuals, shares, weights=weights, method="inverted_cdf")
    return list(map(rounded, found.tolist()))
