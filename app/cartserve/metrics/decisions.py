"""What helps to choose a decision rule: its cost, other thresholds, and calibration."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.reports.score import CalibrationBin, ThresholdScore

_ROUND_THRESHOLDS = (np.arange(1, 20) * 5 / 100).tolist()
_FLAGGED_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
"""Where a class is rare, the round thresholds all lie above what matters."""
_BIN_EDGES = np.array([0, 1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 98, 99, 100]) / 100


def decision_fields(rows: ScoredRows, rule: DecisionRule, confusion: Floats) -> dict[str, Any]:
    """Fields of a `Score`. `confusion` may have classes beyond the model's own."""
    fields: dict[str, Any] = {}
    costs = None if rule.costs is None else rule.error_costs(len(confusion))
    if costs is not None:
        shares = confusion[:, : rule.n_classes] / confusion.sum()
        fields["cost"] = float((shares * costs).sum())
        fields["baseline_cost"] = float((shares.sum(axis=1) @ costs).min())
    options = rows.predictions.options
    judged = options.likeliest if rule.positive is None else np.full(len(options), rule.positive)
    probabilities = options.at(np.arange(len(options)), judged)
    levels = _Levels(rows, probabilities, rows.targets == judged[rows.predictions.chosen])
    fields["calibration"] = levels.calibration()
    if rule.positive is not None and levels.hits.any():
        fields["average_precision"] = levels.average_precision()
        fields["thresholds"] = [
            levels.at_threshold(threshold, rule.positive, costs)
            for threshold in levels.thresholds_to_offer(rule)
        ]
    return fields


class _Levels:
    """The rows, summed up by their probability, which falls from one level to the next."""

    def __init__(self, rows: ScoredRows, by_option: Floats, is_hit: Flags) -> None:
        negated, level_of_option = np.unique(-by_option, return_inverse=True)
        self._rows, self._level_of_row = rows, level_of_option[rows.predictions.chosen]
        self._probabilities, self._shares = -negated, rows.weights / rows.weights.sum()
        self._weights, self.hits = self._sum(self._shares), self._sum(self._shares * is_hit)

    def _sum(self, amounts: Floats) -> Floats:
        return np.bincount(self._level_of_row, amounts, len(self._probabilities)).astype(np.float64)

    def average_precision(self) -> float:
        has_hits = self.hits > 0
        precisions = self.hits.cumsum()[has_hits] / self._weights.cumsum()[has_hits]
        return min(1.0, float(np.average(precisions, weights=self.hits[has_hits])))

    def thresholds_to_offer(self, rule: DecisionRule) -> list[float]:
        """Rising, with the rule's own. Each flags some rows."""
        reached: Ints = self._weights.cumsum().searchsorted(_FLAGGED_SHARES)
        found = self._probabilities[reached.clip(max=len(self._probabilities) - 1)]
        offered = {*_ROUND_THRESHOLDS, *(float(f"{each:.2g}") for each in found if each < 0.05)}
        highest = self._probabilities[self._weights > 0][0]
        return sorted(each for each in offered | {rule.own_threshold} if 0 < each <= highest)

    def at_threshold(self, threshold: float, positive: int, costs: Floats | None) -> ThresholdScore:
        is_flagged, cost = self._probabilities >= threshold, None
        flagged, caught = self._weights[is_flagged].sum(), self.hits[is_flagged].sum()
        if costs is not None:
            predictions = np.where(is_flagged, positive, 1 - positive)[self._level_of_row]
            cost = float(self._shares @ costs[self._rows.targets.astype(np.int64), predictions])
        return ThresholdScore(
            threshold=threshold,
            precision=min(1.0, caught / flagged),
            recall=min(1.0, caught / self.hits.sum()),
            flagged=min(1.0, flagged),
            cost=cost,
        )

    def calibration(self) -> list[CalibrationBin]:
        bins = _BIN_EDGES[1:-1].searchsorted(self._probabilities, side="right")
        weights, hits = np.bincount(bins, self._weights), np.bincount(bins, self.hits)
        expected = np.bincount(bins, self._weights * self._probabilities)
        counts = np.bincount(bins, self._sum(self._rows.repeats))
        return [
            CalibrationBin(
                low=_BIN_EDGES[index],
                high=_BIN_EDGES[index + 1],
                rows=round(counts[index]),
                predicted=min(1.0, expected[index] / weights[index]),
                observed=min(1.0, hits[index] / weights[index]),
            )
            for index in np.flatnonzero(weights)
        ]
