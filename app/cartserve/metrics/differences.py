"""Whether two scores differ by more than luck.

Two models that are scored on the same rows share most of their luck. So the interval of their
difference is made of what each row adds to one score beyond what it adds to the other. For
ROC AUC, that is DeLong's method.
"""

import math
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.metrics.classification import log_losses
from cartserve.metrics.intervals import student_quantile
from cartserve.metrics.own_loss import best_constants, losses_of_numbers
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.model import Model
from cartserve.params.base import Objective
from cartserve.reports.comparison import Measure

_FEWEST_ROWS = 20


class Influences(NamedTuple):
    """A figure, and how far each row moves it. Those terms add up to 0."""

    figure: float
    terms: Floats


def influences_on(measure: Measure, rows: ScoredRows, model: Model) -> Influences:
    """The rows must define the measure."""
    shares = rows.weights / rows.weights.sum()
    if measure == "roc_auc":
        return _of_roc_auc(rows, shares)
    if measure in ("r2", "d2"):
        objective = model.report.hyperparameters.objective if measure == "d2" else Objective()
        return _of_explained_share(rows, shares, objective)
    values = _by_row(measure, rows, model)
    mean = float(shares @ values)
    return Influences(mean, shares * (values - mean))


def paired_interval(before: Influences, after: Influences, units: list[Ints]) -> list[float]:
    """Give the 95% interval of `after` less `before`.

    Each of `units` has equal codes for rows whose errors may go together. The widest counts.
    """
    difference, terms = after.figure - before.figure, after.terms - before.terms
    sums = [terms, *(np.bincount(np.unique(each, return_inverse=True)[1], terms) for each in units)]
    reach = max(_reach(np.asarray(each, np.float64)) for each in sums)
    return [difference - reach, difference + reach]


def are_enough_rows(measure: Measure, n_rows: int, commonest_share: float) -> bool:
    """Whether an interval can be trusted for a verdict. ROC AUC needs rows on both sides."""
    if measure == "roc_auc":
        return round(2 * n_rows * min(commonest_share, 1 - commonest_share)) >= _FEWEST_ROWS
    return n_rows >= _FEWEST_ROWS


def _reach(terms: Floats) -> float:
    """Of a sum of independent terms. A few large ones say little of the spread (Satterthwaite)."""
    if not (scale := float(np.abs(terms).max())) or len(terms) < 2:
        return 0.0
    squares = np.square(terms / scale)
    total, unevenness = squares.sum(), np.square(squares - squares.mean()).sum()
    freedom = min(len(terms) - 1, 2 * total**2 / unevenness if unevenness else math.inf)
    deviation = scale * math.sqrt(total * len(terms) / (len(terms) - 1))
    return student_quantile(max(1, int(freedom))) * deviation


def _by_row(measure: Measure, rows: ScoredRows, model: Model) -> Floats:
    """For a measure that is a mean over the rows."""
    if measure == "mae":
        return np.abs(rows.targets - rows.predictions.numbers())
    truth, answers = rows.targets.astype(np.int64), rows.predictions.class_indexes()
    if measure == "log_loss":
        return log_losses(rows.predictions.probability_of(truth))
    if measure == "cost":
        assert model.rule is not None
        return model.rule.error_costs(int(truth.max()) + 1)[truth, answers]
    hits: Floats = (truth == answers).astype(np.float64)
    return hits


def _of_explained_share(rows: ScoredRows, shares: Floats, objective: Objective) -> Influences:
    # Neither share changes with the unit, and squares of huge targets would overflow.
    predictions = rows.predictions.numbers()
    scale = float(max(np.abs(rows.targets).max(), np.abs(predictions).max()))
    errors, deviations = (
        shares * losses_of_numbers(rows.targets / scale, each / scale, objective)
        for each in (predictions, best_constants(rows, objective))
    )
    unexplained = float(errors.sum() / deviations.sum())
    return Influences(1 - unexplained, (unexplained * deviations - errors) / deviations.sum())


def _of_roc_auc(rows: ScoredRows, shares: Floats) -> Influences:
    """The mean over the classes that are present, each against the rest."""
    labels, total, terms = np.unique(rows.targets).astype(np.int64), 0.0, np.zeros(len(shares))
    for label in labels.tolist():
        is_own = rows.targets == label
        level = np.unique(rows.predictions.probability_of(label), return_inverse=True)[1]
        # The share of the other side that a row is ranked rightly against.
        placements = np.where(
            is_own, _share_below(level, shares, ~is_own), 1 - _share_below(level, shares, is_own)
        )
        within_side = shares / np.where(is_own, shares[is_own].sum(), shares[~is_own].sum())
        area = float(within_side[is_own] @ placements[is_own])
        total += area
        terms += within_side * (placements - area)
    return Influences(total / len(labels), terms / len(labels))


def _share_below(level: Ints, shares: Floats, among: Flags) -> Floats:
    """For each row, the share of those `among` that has a lower level. A tie counts half."""
    by_level = np.bincount(level, shares * among) / shares[among].sum()
    below: Floats = (by_level.cumsum() - by_level / 2)[level]
    return below
