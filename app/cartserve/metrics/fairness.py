"""How often a group is flagged, and wrongly so, beside a reference group. For two classes."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats
from cartserve.metrics.intervals import wilson_interval
from cartserve.metrics.scored_rows import ScoredRows


class Rate(NamedTuple):
    """A share with its 95% interval."""

    share: float
    low: float
    high: float

    @classmethod
    def of(cls, hits: Flags, weights: Floats) -> "Rate":
        shares = weights / weights.sum()
        share = float(np.average(hits, weights=weights))
        return cls(share, *wilson_interval(share, 1 / float(np.square(shares).sum())))

    @property
    def opposite(self) -> "Rate":
        return Rate(1 - self.share, 1 - self.high, 1 - self.low)


def flagged_rate(rows: ScoredRows, positive: int) -> Rate:
    """The share of the rows that are answered with the positive class."""
    return Rate.of(rows.predictions.class_indexes() == positive, rows.weights)


def fairness_fields(rows: ScoredRows, positive: int, reference: Rate | None) -> dict[str, Any]:
    """Fields of a `GroupScore`. The reference group itself is given no `reference`."""
    flagged, is_positive = flagged_rate(rows, positive), rows.targets == positive
    is_wrong = (rows.predictions.class_indexes() == positive) != is_positive
    figures: dict[str, tuple[float, float, float]] = {"flagged": flagged}
    for name, among in (
        ("false_positive_rate", ~is_positive),
        ("false_negative_rate", is_positive),
    ):
        if among.any():
            figures[name] = Rate.of(is_wrong[among], rows.weights[among])
    base = reference or flagged
    for name, top, bottom in (
        ("flagged_ratio", flagged, base),
        ("unflagged_ratio", flagged.opposite, base.opposite),
    ):
        if bottom.low > 0:
            figures[name] = (1.0, 1.0, 1.0) if reference is None else _ratio(top, bottom)
    fields: dict[str, Any] = {}
    for name, (value, *interval) in figures.items():
        fields |= {name: value, f"{name}_interval": interval}
    return fields


def _ratio(top: Rate, bottom: Rate) -> tuple[float, float, float]:
    """Donner and Zou's interval (MOVER-R), which is made of the two rates' own."""
    product = top.share * bottom.share

    def root(top_end: float, bottom_end: float) -> float:
        squares = top_end * (2 * top.share - top_end) * bottom_end * (2 * bottom.share - bottom_end)
        return math.sqrt(max(0.0, product**2 - squares))

    # The lower end is written so that it needs no division by what may be 0.
    low = 0.0
    if top.low > 0:
        low = top.low * (2 * top.share - top.low) / (product + root(top.low, bottom.high))
    high = (product + root(top.high, bottom.low)) / (bottom.low * (2 * bottom.share - bottom.low))
    return top.share / bottom.share, low, high
