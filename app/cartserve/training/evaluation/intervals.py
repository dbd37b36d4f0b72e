"""Measure the errors that a regression model's prediction intervals are made from."""

import numpy as np

from cartserve.basics.arrays import Flags, Floats
from cartserve.basics.rounding import rounded
from cartserve.datasets.dataset import Examples
from cartserve.reports.intervals import TAILS, FrequentTarget, MeasuredErrors, SpreadCurve
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows

_MOST_QUANTILES = 399
"""They allow a coverage of up to 99.5%."""
_MOST_ROWS_OUT_OF_BAG = 20_000
"""The residual scales of a forest take a second walk through all its trees."""
_ROWS_PER_RUN, _MOST_RUNS = 150, 10
_LEAST_SCALE = 0.02
"""Against the mean size of all errors."""
_FREQUENT_SHARE, _FEWEST_FREQUENT_ROWS = 0.05, 10
_MOST_ROWS_FOR_TIES = 20_000


def measure_errors(held_out: HeldOutPredictions, examples: Examples) -> MeasuredErrors:
    """Measure each error against the usual size of the errors of its like."""
    parts = _parts_of(held_out)
    has_scales = parts[0].first(1).residual_scales() is not None
    curve = None if has_scales else _fit_scale_curve(parts)
    residuals = np.concatenate([_scaled_residuals(part, curve) for part in parts])
    return MeasuredErrors(
        quantiles=_quantiles(residuals, np.concatenate([part.weights for part in parts])),
        never_negative=bool(examples.targets.min() >= 0),
        spread_curve=curve,
        frequent_targets=_frequent_targets(parts) or None,
    )


def with_later_errors(
    errors: MeasuredErrors, later: HeldOutPredictions, times: Floats
) -> MeasuredErrors:
    """Add the errors of forecasts, which reach as far as those of the worst period did.

    They stay in the target's own units, since a leaf's usual error says little of a new period.
    """
    n_quantiles = min(sum(len(part.rows) for part in later.parts), _MOST_QUANTILES)
    by_period = []
    for part in later.parts:
        residuals, weights = part.residuals().clip(-1e99, 1e99), part.weights
        # Errors grow with the time since training, so a window's far half counts on its own too.
        is_far = times[part.rows] >= np.median(times[part.rows])
        for rows in (slice(None), is_far):
            # One period's errors tend to lie on one side, and the next one's may lie on the other.
            mirrored = np.append(residuals[rows], -residuals[rows])
            by_period.append(_quantiles(mirrored, np.tile(weights[rows], 2), n_quantiles))
    is_lower = np.arange(n_quantiles) < n_quantiles / 2
    widest = np.sort(np.where(is_lower, np.min(by_period, 0), np.max(by_period, 0)))
    return errors.model_copy(update={"later_errors": widest.tolist()})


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


def _frequent_targets(parts: list[PredictedRows]) -> list[FrequentTarget]:
    parts = [part.first(_MOST_ROWS_FOR_TIES // len(parts)) for part in parts]
    predictions = np.concatenate([part.predictions.numbers() for part in parts])
    targets = np.concatenate([part.examples.targets[part.rows] for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    values, counts = np.unique(targets, return_counts=True)
    is_frequent = counts >= max(_FEWEST_FREQUENT_ROWS, _FREQUENT_SHARE * len(targets))
    return [
        FrequentTarget(
            value=value,
            below_up_to=_last_likely(predictions, targets <= value, weights).tolist(),
            above_from=(-_last_likely(-predictions, targets >= value, weights)).tolist(),
        )
        for value in values[is_frequent].tolist()
    ]


def _last_likely(predictions: Floats, happens: Flags, weights: Floats) -> Floats:
    """For each of `TAILS`, up to which prediction an event has that chance, which only falls.

    That is where an isotonic regression of the event would cross the tail.
    """
    levels, level_of_row = np.unique(predictions, return_inverse=True)
    hits, rows = (
        np.append(0, np.bincount(level_of_row, each / weights.mean()).cumsum())
        for each in (weights * happens, weights)
    )
    excess = hits - np.outer(TAILS, rows)
    excess[:, -1] += 1  # The last few rows can lack the event by luck.
    cuts = np.concatenate([[-np.inf], levels[:-1] / 2 + levels[1:] / 2, [np.inf]])
    lasts: Floats = cuts[excess.argmax(axis=1)].clip(-1e100, 1e100)
    return lasts


def _scaled_residuals(part: PredictedRows, curve: SpreadCurve | None) -> Floats:
    scales = part.residual_scales() if curve is None else curve.at(part.predictions.numbers())
    assert scales is not None
    with np.errstate(over="ignore"):
        return (part.residuals() / scales).clip(-1e99, 1e99)


def _quantiles(residuals: Floats, weights: Floats, count: int | None = None) -> list[float]:
    n_shares = (count or min(len(residuals), _MOST_QUANTILES)) + 1
    shares = np.arange(1, n_shares) / n_shares
    found = np.quantile(residuals, shares, weights=weights, method="inverted_cdf")
    return list(map(rounded, found.tolist()))
