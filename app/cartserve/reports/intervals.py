"""Prediction intervals, from how far predictions were off on rows that their tree did not see.

An error is measured in units of its leaf's *residual scale*, so a noisy leaf gets a wide interval.
"""

from bisect import bisect_right
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cartserve.basics.arrays import Flags, Floats
from cartserve.basics.frozen import Frozen, is_unset
from cartserve.errors import BadInput


def _check_rising(quantiles: list[float]) -> list[float]:
    if not all(low <= high for low, high in pairwise(quantiles)):
        raise ValueError("quantiles must not fall")
    return quantiles


Quantiles = Annotated[
    list[Annotated[float, Field(ge=-1e100, le=1e100)]],
    Field(min_length=1),
    AfterValidator(_check_rising),
]
"""n of them part a new error's chances into n + 1 equal shares."""


class SpreadCurve(Frozen):
    """For a model whose errors are only known to go by the size of its prediction."""

    answers: Quantiles
    spreads: list[Annotated[float, Field(gt=0, le=1e200)]]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if len(self.answers) != len(self.spreads):
            raise ValueError("needs one spread for each answer")
        return self

    def at(self, predictions: Floats) -> Floats:
        return np.interp(predictions, self.answers, self.spreads)


TAILS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.375)
"""Chances that a target may lie beyond one end of its interval."""
_Bound = Annotated[float, Field(ge=-1e100, le=1e100)]
_ByTail = Annotated[list[_Bound], Field(min_length=len(TAILS), max_length=len(TAILS))]


class FrequentTarget(Frozen):
    """A value that many rows share, such as 0. An end that just misses it misses all of them."""

    value: _Bound
    below_up_to: _ByTail
    """For each of `TAILS`: up to this prediction, so many targets are at or below the value."""
    above_from: _ByTail
    """And from this prediction on, so many are at or above it."""

    def include(self, ends: Floats, predictions: Floats, coverage: float) -> None:
        """Move those `ends` out to the value that would leave too many targets beyond them."""
        tail = max(0, bisect_right(TAILS, (1 - coverage) / 2 + 1e-9) - 1)
        lows, highs = ends.T
        np.minimum(lows, self.value, out=lows, where=predictions <= self.below_up_to[tail])
        np.maximum(highs, self.value, out=highs, where=predictions >= self.above_from[tail])


class Errors(Frozen):
    quantiles: Quantiles
    later_quantiles: Quantiles | None = None
    """In format 4, the scaled errors of later rows."""
    later_errors: Quantiles | None = Field(None, exclude_if=is_unset)
    """Where the table runs in time, the errors of later rows, in the target's own units."""
    latest_time: float | None = None
    """Rows after this are later ones. Without it, all new rows are."""
    never_negative: bool
    """No training target was."""
    spread_curve: SpreadCurve | None = Field(None, exclude_if=is_unset)
    """Of a boosted model."""
    frequent_targets: list[FrequentTarget] | None = Field(None, max_length=100, exclude_if=is_unset)

    def can_cover(self, coverage: float) -> bool:
        """For any row, be it a later one or not."""
        kinds = self.quantiles, self.later_errors or self.later_quantiles or self.quantiles
        return all(_can_cover(quantiles, coverage) for quantiles in kinds)

    def intervals(
        self, predictions: Floats, spreads: Floats, is_later: Flags, coverage: float
    ) -> Floats:
        """Shape (n_rows, 2)."""
        reach = np.tile(_reach(self.quantiles, coverage), (len(predictions), 1))
        if self.later_quantiles is not None and is_later.any():
            reach[is_later] = _reach(self.later_quantiles, coverage)
        reach *= spreads[:, None]
        if self.later_errors is not None and is_later.any():
            # A later row is never surer than one of the training period.
            low, high = _reach(self.later_errors, coverage)
            reach[is_later, 0] = np.minimum(reach[is_later, 0], low)
            reach[is_later, 1] = np.maximum(reach[is_later, 1], high)
        ends: Floats = predictions[:, None] + reach
        for frequent in self.frequent_targets or []:
            frequent.include(ends, predictions, coverage)
        return np.maximum(ends, 0.0) if self.never_negative else ends


def _most_coverage(quantiles: list[float]) -> float:
    return 1 - 2 / (len(quantiles) + 1)


def _can_cover(quantiles: list[float], coverage: float) -> bool:
    return 0 < coverage <= _most_coverage(quantiles) + 1e-9


def _reach(quantiles: list[float], coverage: float) -> tuple[float, float]:
    """Below the prediction and above it, with an equal chance beyond each."""
    n_shares = len(quantiles) + 1
    if not _can_cover(quantiles, coverage):
        raise BadInput(
            f"`interval` must be above 0 and, for as many errors as this model has measured, at "
            f"most {np.floor(_most_coverage(quantiles) * 1000 + 1e-6) / 1000:g}.",
            field="interval",
        )
    tails = np.array([1 - coverage, 1 + coverage]) / 2
    low, high = np.interp(tails, np.arange(1, n_shares) / n_shares, quantiles)
    return min(low, 0.0), max(high, 0.0)
