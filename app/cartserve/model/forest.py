"""Trees that answer with the mean of their answers."""

from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble import NO_SKIPS, Ensemble, Skips
from cartserve.model.kernels.walking import PackedTrees

_LEAST_SPREAD = 0.02
"""Against the spread of the targets, since trees can agree and still be wrong."""


class Forest(Ensemble):
    def means(self, matrix: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS) -> Floats:
        """Shape (n_rows, n_outputs). With `skips`, each row needs some tree that answers it."""
        return self._means_of(self._packed, matrix, rows, skips)

    def spreads(
        self, matrix: Floats, means: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS
    ) -> Floats:
        """In regression: how much the trees disagree about each row, around its mean."""
        misses = means - self._packed.value_numbers[0]
        squares = self._means_of(self._packed_squares, matrix, rows, skips)[:, 0]
        spreads: Floats = np.sqrt(np.maximum(squares - misses**2, 0) + self._least_variance)
        return spreads

    def _means_of(
        self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips
    ) -> Floats:
        sums = self._sums_of(packed, matrix, rows, skips)
        if not len(skips):
            return sums / len(self.trees)
        return sums / (len(self.trees) - count_skips(skips, len(matrix))[rows, None])

    @cached_property
    def _packed_squares(self) -> PackedTrees:
        """Taken from the first root, so that a large offset cannot cancel."""
        numbers = self._packed.value_numbers
        return self._packed._replace(value_numbers=(numbers - numbers[0]) ** 2)

    @cached_property
    def _least_variance(self) -> float:
        return float(_LEAST_SPREAD**2 * self._packed_squares.value_numbers.mean()) or 1.0


def count_skips(skips: Skips, n_rows: int) -> Ints:
    """For each row, how many trees skip it."""
    counts = np.zeros(n_rows, dtype=np.int64)
    for bits in skips:
        counts += np.unpackbits(bits, count=n_rows)
    return counts
