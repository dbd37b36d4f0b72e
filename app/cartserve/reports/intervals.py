"""Quantiles and intervals, from how far predictions were off on rows that their tree did not see.

An error is measured in units of its leaf's *residual scale*, so a noisy leaf gets a wide interval.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cartserve.basics.arrays import Flags, Floats, Ints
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


MOST_SHARES = 99
"""How many quantiles can be asked for at once."""
_ROUNDING = 1e-9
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

    def include(self, quantiles: Floats, predictions: Floats, share: float) -> None:
        """Move those `quantiles` out to the value that would leave too many targets beyond them."""
        tail = max(0, bisect_right(TAILS, min(share, 1 - share) + _ROUNDING) - 1)
        if share < 0.5:
            is_near = predictions <= self.below_up_to[tail]
            np.minimum(quantiles, self.value, out=quantiles, where=is_near)
        elif share > 0.5:
            is_near = predictions >= self.above_from[tail]
            np.maximum(quantiles, self.value, out=quantiles, where=is_near)


class RowKinds(NamedTuple):
    """What each row tells of the errors that it must expect. Shape (n_rows,)."""

    is_later: Flags
    is_of_new_subject: Flags

    def take(self, rows: Ints) -> "RowKinds":
        return RowKinds(self.is_later[rows], self.is_of_new_subject[rows])


class MeasuredErrors(Frozen):
    """The errors under one way to hold rows out, and those of later rows."""

    quantiles: Quantiles
    later_quantiles: Quantiles | None = None
    """In format 4, the scaled errors of later rows."""
    later_errors: Quantiles | None = Field(None, exclude_if=is_unset)
    """Where the table runs in time, the errors of later rows, in the target's own units."""
    never_negative: bool
    """No training target was."""
    spread_curve: SpreadCurve | None = Field(None, exclude_if=is_unset)
    """Of a boosted model."""
    frequent_targets: list[FrequentTarget] | None = Field(None, max_length=100, exclude_if=is_unset)

    def _least_tail(self) -> float:
        kinds = self.quantiles, self.later_errors or self.later_quantiles or self.quantiles
        return 1 / (min(map(len, kinds)) + 1)

    def _quantile(
        self, predictions: Floats, leaf_scales: Floats, is_later: Flags, share: float
    ) -> Floats:
        curve = self.spread_curve
        reach = np.full(len(predictions), _at(self.quantiles, share))
        if self.later_quantiles is not None:
            reach[is_later] = _at(self.later_quantiles, share)
        reach *= leaf_scales if curve is None else curve.at(predictions)
        if self.later_errors is not None and share != 0.5:
            # A later row is never surer than one of the training period.
            outer = np.minimum if share < 0.5 else np.maximum
            outer(reach, _at(self.later_errors, share), out=reach, where=is_later)
        quantiles: Floats = predictions + reach
        for frequent in self.frequent_targets or []:
            frequent.include(quantiles, predictions, share)
        return np.maximum(quantiles, 0.0) if self.never_negative else quantiles


class Errors(MeasuredErrors):
    """The errors of rows like the training rows, and how to tell the rows that have others."""

    time: str | None = Field(None, exclude_if=is_unset)
    """The column that tells later rows. Before format 6, that was the schema's `time`."""
    latest_time: float | None = None
    """Rows after this are later ones. Without it, all new rows are."""
    subjects: dict[str, list[float] | None] | None = Field(None, exclude_if=is_unset)
    """The columns that tell a new subject, each with its known numbers unless it has levels."""
    of_new_subjects: MeasuredErrors | None = Field(None, exclude_if=is_unset)

    @property
    def least_tail(self) -> float:
        """The lowest share that has a quantile, for a row of any kind."""
        return max(each._least_tail() for each in (self, self.of_new_subjects or self))

    def can_cover(self, coverage: float) -> bool:
        return coverage > 0 and (1 - coverage) / 2 >= self.least_tail - _ROUNDING

    def check_coverage(self, coverage: float) -> None:
        if not self.can_cover(coverage):
            most = np.floor((1 - 2 * self.least_tail) * 1000 + 1e-6) / 1000
            raise BadInput(
                "`interval` must be above 0 and, for as many errors as this model has measured, "
                f"at most {most:g}.",
                field="interval",
            )

    def check_shares(self, shares: Sequence[float]) -> None:
        if not 1 <= len(shares) <= MOST_SHARES:
            raise BadInput(f"`quantiles` takes 1 to {MOST_SHARES} shares.", field="quantiles")
        if not all(min(each, 1 - each) >= self.least_tail - _ROUNDING for each in shares):
            least = np.ceil(self.least_tail * 10_000 - 1e-6) / 10_000
            raise BadInput(
                f"For as many errors as this model has measured, `quantiles` must lie from "
                f"{least:g} to {1 - least:g}.",
                field="quantiles",
            )

    def quantiles_at(
        self, predictions: Floats, leaf_scales: Floats, kinds: RowKinds, shares: Sequence[float]
    ) -> Floats:
        """Shape (n_rows, len(shares)). `leaf_scales` count where there is no `spread_curve`."""
        rows = predictions, leaf_scales, kinds.is_later
        found = np.column_stack([self._quantile(*rows, share) for share in shares])
        if self.of_new_subjects is not None and (is_new := kinds.is_of_new_subject).any():
            rows = predictions[is_new], leaf_scales[is_new], kinds.is_later[is_new]
            for place, share in enumerate(shares):
                found[is_new, place] = self.of_new_subjects._quantile(*rows, share)
        return found


def _at(quantiles: list[float], share: float) -> float:
    n_shares = len(quantiles) + 1
    return float(np.interp(share, np.arange(1, n_shares) / n_shares, quantiles))
