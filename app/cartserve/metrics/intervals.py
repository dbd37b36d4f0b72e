"""95% intervals."""

import math

from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.arrays import Floats

_Z = 1.959963984540054
_WIDEST_LOG_RATIO = 50.0


def share_interval(share: float, rows: ScoredRows) -> list[float]:
    """Wilson's interval, on the number of equal, independent rows that these are worth."""
    pull = _Z * _Z * rows.variance_of_sum(rows.weights / rows.weights.sum())
    spread = math.sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = ((share + pull / 2 + sign * spread) / (1 + pull) for sign in (-1, 1))
    return [max(0.0, min(low, share)), min(1.0, max(high, share))]


def r2_interval(errors: Floats, deviations: Floats, rows: ScoredRows) -> list[float]:
    """The delta method on log(1 - R²), from each row's weighted squared error and deviation."""
    ratio = float(errors.sum() / deviations.sum())
    influence = errors / errors.sum() - deviations / deviations.sum()
    reach = min(_Z * math.sqrt(rows.variance_of_sum(influence)), _WIDEST_LOG_RATIO)
    return [1 - ratio * math.exp(reach), 1 - ratio * math.exp(-reach)]
