"""Whether a score on new rows is worse than the stored one by more than luck."""

import math
from typing import NamedTuple

import numpy as np

from cartserve.metrics.differences import are_enough_rows
from cartserve.metrics.intervals import Z, count_behind
from cartserve.model.decisions import DecisionRule
from cartserve.reports.comparison import LOSSES, Measure
from cartserve.reports.live import ScoreChange
from cartserve.reports.score import Score

_ROUNDING = 1e-9
_TO_99_PERCENT = 2.5758293035489 / Z
"""An alarm is looked at every month and for several figures, so 95% would ring too often."""


class _Figure(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


def changes_since(stored: Score, live: Score, rule: DecisionRule | None) -> list[ScoreChange]:
    """For each leading figure that both have. Both scores had their luck, on different rows."""
    by_d2 = stored.d2 is not None and live.d2 is not None
    before, after = (_leading_figures(each, rule, by_d2) for each in (stored, live))
    supports = [each.support for each in live.per_class or []] or [1.0]
    changes = []
    for measure in (each for each in before if each in after):
        old, new = before[measure], after[measure]
        # Newcombe's interval, which keeps the lopsided shape of the two that it is made of.
        change = new.value - old.value
        low = change - _TO_99_PERCENT * math.hypot(new.value - new.low, old.high - old.value)
        high = change + _TO_99_PERCENT * math.hypot(new.high - new.value, old.value - old.low)
        is_worse = low > _ROUNDING if measure in LOSSES else high < -_ROUNDING
        is_worse &= are_enough_rows(measure, live.rows, max(supports) / sum(supports))
        changes.append(
            ScoreChange(
                metric=measure,
                stored=old.value,
                live=new.value,
                interval=[low, high],
                worse=is_worse,
            )
        )
    return changes


def _leading_figures(
    score: Score, rule: DecisionRule | None, by_d2: bool
) -> dict[Measure, _Figure]:
    """How good the decisions or numbers are and, for classes, how good the ranking is."""
    figures: dict[Measure, _Figure] = {}
    if score.cost is not None and rule is not None:
        figures["cost"] = _cost(score, rule)
    elif by_d2 and score.d2 is not None and score.d2_interval is not None:
        figures["d2"] = _Figure(score.d2, *score.d2_interval)
    else:
        figures[score.metric] = _Figure(score.score, *score.interval)
    if score.roc_auc is not None and score.roc_auc_interval is not None:
        figures["roc_auc"] = _Figure(score.roc_auc, *score.roc_auc_interval)
    return figures


def _cost(score: Score, rule: DecisionRule) -> _Figure:
    """Its spread is in the confusion matrix. The accuracy's interval gives the rows' worth."""
    confusion = np.array(score.confusion_matrix, np.float64)
    shares, costs = (
        confusion[:, : rule.n_classes] / confusion.sum(),
        rule.error_costs(len(confusion)),
    )
    cost = float((shares * costs).sum())
    variance = float((shares * np.square(costs - cost)).sum())
    reach = Z * math.sqrt(variance / count_behind(score.score, score.interval))
    return _Figure(cost, cost - reach, cost + reach)
