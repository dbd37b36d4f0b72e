"""Predict with many trees, in compiled loops. This module brings in Numba, which is slow."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.model.ensemble import Ensemble
from cartserve.model.kernels.linking import IDENTITY, LOG, NON_NEGATIVE, SOFTMAX, apply_link
from cartserve.model.links import (
    LARGEST_LOG,
)
from cartserve.model.packing import NO_SKIPS, Router, Skips, Walked, count_skips, sum_with_swaps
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
        self._router = Router(self.packed, ensemble.trees.nodes.samples, threads)

    def predict(self, matrix: Matrix, rows: Ints | None = None, skips: Skips = NO_SKIPS) -> Floats:
        """Shape (n_rows, n_outputs)."""
        return self.linked(self._combined(self._router, matrix, rows, skips))

    def predict_raw(self, raw: RawRows) -> Walked:
        """Like `predict`, on rows that were not copied to a matrix."""
        n_outputs = len(self.ensemble.base_scores)
        sums, is_unusual = self._router_for(raw).route(raw, n_outputs)
        return Walked(self.linked(self._averaged(sums, None, NO_SKIPS)), is_unusual)

    def leaves(self, raw: RawRows) -> Walked:
        """Give each row's leaf in a lone tree."""
        return self._router_for(raw).route(raw, None)

    def sums(self, matrix: Matrix, skips: Skips = NO_SKIPS) -> Floats:
        """Each row's sum of the trees' values. Shape (n_rows, n_outputs)."""
        return self._sums(self._router, matrix, None, skips)

    def disagreement(
        self, matrix: Matrix, means: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS
    ) -> Floats:
        """The standard deviation of a regression forest's trees around each row's mean."""
        shifted_means = means - self.packed.value_numbers[0]
        squares = self._combined(self._router_of_squares, matrix, rows, skips)[:, 0]
        deviations: Floats = np.sqrt(
            np.maximum(squares - shifted_means**2, 0) + self._least_variance
        )
        return deviations

    def predict_swapped(
        self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints, skips: Skips = NO_SKIPS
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
        divisors = self._divisors(rows, skips)
        swapped, sums = swapped / divisors[places], sums / divisors
        return Swapped(self.linked(sums), places, swapped_columns, self.linked(swapped))

    def _sums(self, router: Router, matrix: Matrix, rows: Ints | None, skips: Skips) -> Floats:
        n_outputs = len(self.ensemble.base_scores)
        return router.route(RawRows(matrix), n_outputs, rows, skips).values

    def _combined(self, router: Router, matrix: Matrix, rows: Ints | None, skips: Skips) -> Floats:
        """The sums of the trees' values, or their means."""
        return self._averaged(self._sums(router, matrix, rows, skips), rows, skips)

    def _averaged(self, sums: Floats, rows: Ints | None, skips: Skips) -> Floats:
        """Where the trees are averaged, divide each row's sums by its trees, in place."""
        if self.ensemble.average and len(skips):
            sums /= self._divisors(np.arange(len(sums)) if rows is None else rows, skips)
        elif self.ensemble.average:
            sums /= len(self.ensemble.trees)
        return sums

    def _divisors(self, rows: Ints, skips: Skips) -> Ints:
        """Shape (len(rows), 1): the trees that each row's sums are averaged over, or else 1."""
        n_trees = len(self.ensemble.trees) if self.ensemble.average else 1
        return n_trees - count_skips(skips, rows)[:, None]

    def _router_for(self, raw: RawRows) -> Router:
        return self._router_of_float32 if raw.as_shown else self._router

    @cached_property
    def _router_of_float32(self) -> Router:
        nodes = for_shown_decimals(self.packed.nodes)
        return replace(self._router, packed=self.packed._replace(nodes=nodes))

    def linked(self, sums: Floats) -> Floats:
        """Turn the trees' sums into predictions, in place."""
        apply_link(_LINK_CODES[self.ensemble.link], LARGEST_LOG, self.ensemble.base_scores, sums)
        return sums

    @cached_property
    def _router_of_squares(self) -> Router:
        """Taken from the first root, so that a large offset cannot cancel."""
        numbers = self.packed.value_numbers
        return replace(
            self._router, packed=self.packed._replace(value_numbers=(numbers - numbers[0]) ** 2)
        )

    @cached_property
    def _least_variance(self) -> float:
        squares = self._router_of_squares.packed.value_numbers
        return float(_LEAST_DISAGREEMENT**2 * squares.mean()) or 1.0
