"""Predict with many trees, in compiled loops. This module brings in Numba, which is slow."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble import Ensemble
from cartserve.model.kernels.layout import PackedTrees
from cartserve.model.kernels.linking import IDENTITY, LOG, NON_NEGATIVE, SOFTMAX, apply_link
from cartserve.model.links import (
    LARGEST_LOG,
)
from cartserve.model.packing import NO_SKIPS, Skips, Walked, count_skips, sum_with_swaps, walk
from cartserve.model.raw_rows import RawRows
from cartserve.model.walked_nodes import for_shown_decimals, pack_trees, walked_nodes

_LINK_CODES = {"identity": IDENTITY, "non_negative": NON_NEGATIVE, "log": LOG, "softmax": SOFTMAX}
_LEAST_DISAGREEMENT = 0.02
"""Against the spread of the targets, since trees can agree and still be wrong."""


class Swapped(NamedTuple):
    """`own` are the rows' predictions. The rest has an item for each swap that changes a leaf."""

    own: Floats
    places: Ints
    columns: Ints
    predictions: Floats


class CompiledEnsemble:
    """It takes a matrix with a column for each of `features`.

    A method that takes `rows` works on those of the matrix, or on all. With `skips`, each row needs
    some tree that does not skip it.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        features: Sequence[int],
        threads: int | None = None,
        nodes: Any = None,
    ) -> None:
        """`nodes` are the trees' `walked_nodes`, if the caller has them."""
        self.ensemble, self.threads = ensemble, threads
        self.packed = pack_trees(
            ensemble.trees, walked_nodes(ensemble.trees, features) if nodes is None else nodes
        )

    def predict(self, matrix: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS) -> Floats:
        """Shape (n_rows, n_outputs)."""
        return self.linked(self._combined(self.packed, matrix, rows, skips))

    def predict_raw(self, raw: RawRows) -> Walked:
        """Like `predict`, on rows that were not copied to a matrix."""
        n_outputs = len(self.ensemble.base_scores)
        sums, is_unusual = walk(self._packed_for(raw), raw, n_outputs, self.threads)
        return Walked(self.linked(self._averaged(sums, None, NO_SKIPS)), is_unusual)

    def leaves(self, raw: RawRows) -> Walked:
        """Give each row's leaf in a lone tree."""
        return walk(self._packed_for(raw), raw, None, self.threads)

    def sums(self, matrix: Floats, skips: Skips = NO_SKIPS) -> Floats:
        """Each row's sum of the trees' values. Shape (n_rows, n_outputs)."""
        return self._sums(self.packed, matrix, None, skips)

    def disagreement(
        self, matrix: Floats, means: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS
    ) -> Floats:
        """The standard deviation of a regression forest's trees around each row's mean."""
        shifted_means = means - self.packed.value_numbers[0]
        squares = self._combined(self._packed_squares, matrix, rows, skips)[:, 0]
        deviations: Floats = np.sqrt(
            np.maximum(squares - shifted_means**2, 0) + self._least_variance
        )
        return deviations

    def predict_swapped(
        self, matrix: Floats, rows: Ints, others: Ints, columns: Ints, skips: Skips = NO_SKIPS
    ) -> Swapped:
        """Predict each row as it is, and with each column in turn taken from its row of `others`.

        `columns` says which column each feature belongs to.
        """
        n_outputs = len(self.ensemble.base_scores)
        sums, is_changed, changes = sum_with_swaps(
            self.packed, matrix, rows, others, columns, skips, n_outputs, self.threads
        )
        places, swapped_columns = np.nonzero(is_changed)
        swapped = sums[places] + changes[places, swapped_columns]
        swapped = self._averaged(swapped, rows[places], skips)
        sums = self._averaged(sums, rows, skips)
        return Swapped(self.linked(sums), places, swapped_columns, self.linked(swapped))

    def _sums(self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips) -> Floats:
        n_outputs = len(self.ensemble.base_scores)
        return walk(packed, RawRows(matrix), n_outputs, self.threads, rows, skips).values

    def _combined(
        self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips
    ) -> Floats:
        """The sums of the trees' values, or their means."""
        return self._averaged(self._sums(packed, matrix, rows, skips), rows, skips)

    def _averaged(self, sums: Floats, rows: Ints | None, skips: Skips) -> Floats:
        """Where the trees are averaged, divide each row's sums by its trees, in place."""
        if self.ensemble.average and len(skips):
            n_skips = count_skips(skips, np.arange(len(sums)) if rows is None else rows)
            sums /= len(self.ensemble.trees) - n_skips[:, None]
        elif self.ensemble.average:
            sums /= len(self.ensemble.trees)
        return sums

    def _packed_for(self, raw: RawRows) -> PackedTrees:
        return self._packed_for_float32 if raw.as_shown else self.packed

    @cached_property
    def _packed_for_float32(self) -> PackedTrees:
        return self.packed._replace(nodes=for_shown_decimals(self.packed.nodes))

    def linked(self, sums: Floats) -> Floats:
        """Turn the trees' sums into predictions, in place."""
        apply_link(_LINK_CODES[self.ensemble.link], LARGEST_LOG, self.ensemble.base_scores, sums)
        return sums

    @cached_property
    def _packed_squares(self) -> PackedTrees:
        """Taken from the first root, so that a large offset cannot cancel."""
        numbers = self.packed.value_numbers
        return self.packed._replace(value_numbers=(numbers - numbers[0]) ** 2)

    @cached_property
    def _least_variance(self) -> float:
        return float(_LEAST_DISAGREEMENT**2 * self._packed_squares.value_numbers.mean()) or 1.0
