"""Find the pairs of features that would explain most of what the terms so far leave."""

from collections.abc import Sequence
from functools import cache
from math import isqrt

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints
from cartserve.training.additive.backfitting import Backfit
from cartserve.training.additive.terms import Axis, Term
from cartserve.training.binned.crosses import all_pairs, best_crosses
from cartserve.training.sorting.kernels.layout import COARSE_COLUMN, MOST_BINS

_MOST_FEATURES, _MOST_ROWS, _MOST_CLASSES = 48, 30_000, 3
"""The search takes the strongest features, a sample of the rows, and the commonest classes."""
_SEARCHED_BINS, _MOST_LEVELS = 16, MOST_BINS - 2
_SHORT_SIDES, _LONGEST_SIDE, _ROWS_PER_CELL = (4, 32), 128, 4
"""Fitting a table takes its cells times the square of its shorter side."""


class PairSearch:
    """A pair is two places among the `terms`, each of which has one feature."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = terms
        self._searched, self.term_of = cache(self._as_searched), cache(self._term_of)

    def candidates(self, backfit: Backfit) -> Ints:
        """Shape (n_pairs, 2). A pair could undo a constraint, and a word has too few rows."""
        is_free = [term.block is None and not term.direction for term in self._terms]
        places = np.flatnonzero(is_free)
        strengths = np.sum([layers[0].strengths() for layers in backfit.layers], axis=0)
        strongest = np.sort(places[(-strengths[places]).argsort(kind="stable")[:_MOST_FEATURES]])
        return strongest[all_pairs(len(strongest))]

    def ranked(self, backfit: Backfit, pairs: Ints) -> Ints:
        """Put the most promising first."""
        return pairs[(-self._gains(backfit, pairs)).argsort(kind="stable")] if len(pairs) else pairs

    def _gains(self, backfit: Backfit, pairs: Ints) -> Floats:
        places, own_pairs = np.unique(pairs, return_inverse=True)
        axes, by_row = zip(*map(self._searched, places.tolist()), strict=True)
        columns = np.zeros(len(places), COARSE_COLUMN)
        columns["n_bins"] = [axis.n_cells - 1 for axis in axes]
        columns["is_category"] = [axis.is_category for axis in axes]
        rows = np.flatnonzero(backfit.rows.weights[:_MOST_ROWS])
        bins, gains = np.array([own[rows] for own in by_row]), np.zeros(len(pairs))
        outputs = (-backfit.base_scores).argsort(kind="stable")[:_MOST_CLASSES]
        for output in range(len(backfit.base_scores)):
            derivatives = backfit.derivatives(output)
            if output in outputs:
                table = bins, columns, own_pairs.reshape(pairs.shape), derivatives[rows]
                gains += best_crosses(*table, tries_all_bins=True)["gain"]
        return gains

    def _as_searched(self, place: int) -> tuple[Axis, Bytes]:
        term = self._terms[place].coarsened(_SEARCHED_BINS, _MOST_LEVELS)
        return term.axes[0], term.by_row()[:_MOST_ROWS].astype(np.uint8)

    def _term_of(self, one: int, other: int) -> Term:
        """More rows get a finer table. Where one side has few cells, the other has more."""
        short, long = sorted(
            (self._terms[one], self._terms[other]),
            key=lambda term: (not term.axes[0].is_category, term.n_cells),
        )
        side = min(max(isqrt(short.n_rows // _ROWS_PER_CELL), _SHORT_SIDES[0]), _SHORT_SIDES[1])
        short = short.coarsened(side, _MOST_LEVELS)
        long_side = min(max(2 * side**2 // short.n_cells, side), _LONGEST_SIDE)
        return Term.crossing(long.coarsened(long_side, _MOST_LEVELS), short)
