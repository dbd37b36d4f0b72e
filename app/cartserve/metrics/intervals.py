"""95% intervals."""

import math

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.metrics.scored_rows import ScoredRows

Z = 1.959963984540054
_FIRST_STUDENT_QUANTILES = (12.7062, 4.3027, 3.1824, 2.7764)
_WIDEST_LOG_RATIO = 50.0


def share_interval(share: float, hits: Flags, rows: ScoredRows) -> list[float]:
    """Wilson's interval, on the number of equal, independent rows that these are worth."""
    count = rows.effective_count
    if rows.periods is not None and 0 < share < 1:
        variance = rows.variance_of_sum((hits - share) * rows.weights / rows.weights.sum())
        count = min(count, share * (1 - share) / variance)
    return wilson_interval(share, count)


def wilson_interval(share: float, count: float) -> list[float]:
    pull = Z * Z / count
    spread = math.sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = ((share + pull / 2 + sign * spread) / (1 + pull) for sign in (-1, 1))
    return [max(0.0, min(low, share)), min(1.0, max(high, share))]


def count_behind(share: float, interval: list[float]) -> float:
    """Give the count that a `wilson_interval` was made with."""
    end = max(interval, key=lambda each: abs(each - share))
    return Z * Z * end * (1 - end) / (end - share) ** 2


def student_quantile(freedom: int) -> float:
    """How many standard errors an interval reaches each way: from a table, or a series."""
    if freedom <= len(_FIRST_STUDENT_QUANTILES):
        return _FIRST_STUDENT_QUANTILES[freedom - 1]
    return Z + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.59 / freedom**4


def r2_interval(errors: Floats, deviations: Floats, rows: ScoredRows) -> list[float]:
    """The delta method on log(1 - R²), from each row's weighted squared error and deviation."""
    ratio = float(errors.sum() / deviations.sum())
    influence = errors / errors.sum() - deviations / deviations.sum()
    reach = min(Z * math.sqrt(rows.variance_of_sum(influence)), _WIDEST_LOG_RATIO)
    return [1 - ratio * math.exp(reach), 1 - ratio * math.exp(-reach)]


def auc_interval(auc: float, rows: ScoredRows) -> list[float]:
    """Hanley and McNeil's, for each class against the rest, as if the classes were independent."""
    class_weights = np.bincount(rows.targets.astype(np.int64), rows.weights)
    positives = class_weights[class_weights > 0] / class_weights.sum() * rows.effective_count
    positives = np.maximum(positives, 1)
    negatives = np.maximum(rows.effective_count - positives, 1)
    variances = (
        auc * (1 - auc)
        + (positives - 1) * (auc / (2 - auc) - auc**2)
        + (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    ) / (positives * negatives)
    # Two classes give one curve twice, and the rarer says how sure it is.
    variance = variances.max() if len(variances) == 2 else variances.mean() / len(variances)
    reach = Z * math.sqrt(max(variance, 0.0))
    return [max(0.0, auc - reach), min(1.0, auc + reach)]


def interval_of_sums(terms: Floats, shares: Floats, units: Ints) -> tuple[Floats, Floats, Floats]:
    """Give each column's sum of `terms`, with the low and high ends of its interval.

    The terms were divided by a total, in which their rows have these `shares`. Rows of one unit
    count as one.
    """
    sums, order = terms.sum(axis=0), units.argsort(kind="stable")
    starts = np.unique(units[order], return_index=True)[1]
    deviations = np.add.reduceat((terms - shares[:, None] * sums)[order], starts)
    freedom = max(1, len(starts) - 1)
    margins = student_quantile(freedom) * np.sqrt(
        np.square(deviations).sum(axis=0) * len(starts) / freedom
    )
    return sums, sums - margins, sums + margins
