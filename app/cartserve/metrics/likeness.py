"""How much alike the rows are that share a code, such as a customer's."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats, Ints

NEARLY_EQUAL = 0.9
"""Rows that are so much alike are all but copies of each other."""
_DEVIATIONS = 3
_SMOOTH = 0.75
"""Joining neighbouring codes halves the likeness of unrelated subjects, and keeps a quantity's."""


class Likeness:
    """How much less one column differs within groups than between any two rows, up to 1."""

    def __init__(self, values: Floats, is_category: bool) -> None:
        # On ranks, so that no outlier decides. Missing is a value of its own.
        _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.varies, self._n_levels = len(counts) > 1, len(counts)
        self._is_category = is_category and len(counts) > 2
        self._values = levels if self._is_category else (counts.cumsum() - counts / 2)[levels]
        self._overall = self._variance_within(np.zeros(len(values), np.int64), self._values)

    def within(self, codes: Ints) -> float:
        """Rows with a negative code are left out."""
        if not self.varies:
            return 0.0
        is_present = codes >= 0
        within = self._variance_within(codes[is_present], self._values[is_present])
        return 1 - within / self._overall

    def _variance_within(self, codes: Ints, values: NDArray[Any]) -> float:
        """The pooled variance of the ranks, or of a category's indicators."""
        sizes = np.bincount(codes)
        if self._is_category:
            pairs, counts = np.unique(codes * self._n_levels + values, return_counts=True)
            residual = len(codes) - (counts**2 / sizes[pairs // self._n_levels]).sum()
        else:
            means = np.bincount(codes, values) / np.maximum(sizes, 1)
            residual = np.square(values - means[codes]).sum()
        return float(residual / max(1, len(codes) - np.count_nonzero(sizes)))


def by_chance(n_rows: int, n_groups: int) -> float:
    """The likeness that groups of unrelated rows hardly ever pass."""
    return _DEVIATIONS * sqrt(2 * n_groups / max(1, (n_rows - n_groups) * n_rows))


def is_smooth(likeness_within: Callable[[Ints], float], codes: Ints) -> bool:
    """Whether rows with neighbouring codes are nearly as alike as rows with the same code.

    They are where the codes are the ranks of a quantity, such as an age or a year.
    """
    joined = (np.where(codes < 0, -1, (codes + shift) // 2) for shift in (0, 1))
    return sum(map(likeness_within, joined)) / 2 > _SMOOTH * likeness_within(codes)
