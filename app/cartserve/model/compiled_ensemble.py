"""Predict with many trees, in compiled loops. This module brings in Numba, which is slow."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble import Ensemble
from cartserve.model.kernels.layout import PackedTrees
from cartserve.model.kernels.linking import IDENTITY, LOG, NON_NEGATIVE, SOFTMAX, apply_link
from cartserve.model.links import (
    LARGEST_LOG,
    log_mean_exp,
    log_odds_factors,
    log_odds_of,
    share_above_zero,
)
from cartserve.model.packing import NO_SKIPS, Skips, Walked, count_skips, sum_path_changes, walk
from cartserve.model.raw_rows import RawRows
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.model.walked_nodes import for_shown_decimals, pack_trees, walked_nodes

_LINK_CODES = {"identity": IDENTITY, "non_negative": NON_NEGATIVE, "log": LOG, "softmax": SOFTMAX}
_LEAST_DISAGREEMENT = 0.02
"""Against the spread of the targets, since trees can agree and still be wrong."""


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
        self.ensemble, self._threads = ensemble, threads
        self._packed = pack_trees(
            ensemble.trees, walked_nodes(ensemble.trees, features) if nodes is None else nodes
        )
        self._n_features = len(features)

    def predict(self, matrix: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS) -> Floats:
        """Shape (n_rows, n_outputs)."""
        return self._linked(self._combined(self._packed, matrix, rows, skips))

    def predict_raw(self, raw: RawRows) -> Walked:
        """Like `predict`, on rows that were not copied to a matrix."""
        n_outputs = len(self.ensemble.base_scores)
        sums, is_unusual = walk(self._packed_for(raw), raw, n_outputs, self._threads)
        if self.ensemble.average:
            sums /= len(self.ensemble.trees)
        return Walked(self._linked(sums), is_unusual)

    def leaves(self, raw: RawRows) -> Walked:
        """Give each row's leaf in a lone tree."""
        return walk(self._packed_for(raw), raw, None, self._threads)

    def sums(self, matrix: Floats, skips: Skips = NO_SKIPS) -> Floats:
        """Each row's sum of the trees' values. Shape (n_rows, n_outputs)."""
        return self._sums(self._packed, matrix, None, skips)

    def disagreement(
        self, matrix: Floats, means: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS
    ) -> Floats:
        """The standard deviation of a regression forest's trees around each row's mean."""
        shifted_means = means - self._packed.value_numbers[0]
        squares = self._combined(self._packed_squares, matrix, rows, skips)[:, 0]
        deviations: Floats = np.sqrt(
            np.maximum(squares - shifted_means**2, 0) + self._least_variance
        )
        return deviations

    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        """For one output of each row: the base value, and what each column adds to it.

        A column adds to the scores. Factors carry that through the link, with no remainder.
        """
        ensemble, n_outputs = self.ensemble, len(self.ensemble.base_scores)
        if ensemble.link == "identity":
            n_averaged = len(ensemble.trees) if ensemble.average else 1
            factors = (outputs[:, None] == np.arange(n_outputs)) / n_averaged
            roots, changes = sum_path_changes(self._packed, matrix, factors, self._n_features)
            return ensemble.base_scores[outputs] + roots, changes
        root_sums = np.tile(self._root_sums, (len(matrix), 1))
        starts, scores = ensemble.base_scores + root_sums, ensemble.base_scores + self.sums(matrix)
        if n_outputs > 1:
            bases, factors = log_odds_of(starts, outputs), log_odds_factors(starts, scores, outputs)
        elif ensemble.link == "log":
            bases, factors = self._linked(root_sums)[:, 0], np.exp(log_mean_exp(starts, scores))
        elif ensemble.link == "non_negative":
            bases, factors = self._linked(root_sums)[:, 0], share_above_zero(starts, scores)
        else:  # Nothing changes the probability of an only class.
            bases, factors = self._linked(root_sums)[:, 0], np.zeros(scores.shape)
        return bases, sum_path_changes(self._packed, matrix, factors, self._n_features)[1]

    def _sums(self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips) -> Floats:
        n_outputs = len(self.ensemble.base_scores)
        return walk(packed, RawRows(matrix), n_outputs, self._threads, rows, skips).values

    def _combined(
        self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips
    ) -> Floats:
        """The sums of the trees' values, or their means."""
        sums, n_trees = self._sums(packed, matrix, rows, skips), len(self.ensemble.trees)
        if self.ensemble.average:
            sums /= n_trees - count_skips(skips, len(matrix))[rows, None] if len(skips) else n_trees
        return sums

    def _packed_for(self, raw: RawRows) -> PackedTrees:
        return self._packed_for_float32 if raw.as_shown else self._packed

    @cached_property
    def _packed_for_float32(self) -> PackedTrees:
        return self._packed._replace(nodes=for_shown_decimals(self._packed.nodes))

    def _linked(self, sums: Floats) -> Floats:
        apply_link(_LINK_CODES[self.ensemble.link], LARGEST_LOG, self.ensemble.base_scores, sums)
        return sums

    @cached_property
    def _root_sums(self) -> Floats:
        trees = self.ensemble.trees
        roots = trees.nodes.values.take(trees.roots[:-1])
        return np.bincount(roots.columns, roots.numbers, roots.n_outputs).astype(np.float64)

    @cached_property
    def _packed_squares(self) -> PackedTrees:
        """Taken from the first root, so that a large offset cannot cancel."""
        numbers = self._packed.value_numbers
        return self._packed._replace(value_numbers=(numbers - numbers[0]) ** 2)

    @cached_property
    def _least_variance(self) -> float:
        return float(_LEAST_DISAGREEMENT**2 * self._packed_squares.value_numbers.mean()) or 1.0


def load_kernels() -> None:
    """Load or compile all kernels that predict, by using them on a tree of one leaf."""
    compiled = CompiledEnsemble(Ensemble.mean_of(Trees.only(Tree.leaf())), features=[])
    row = np.zeros((1, 0))
    compiled.predict(row)
    compiled.contributions(row, np.zeros(1, dtype=np.int64))
