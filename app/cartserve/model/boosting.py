"""Trees that add to a base score, which a link turns into the answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble import Ensemble
from cartserve.model.kernels.linking import IDENTITY, LOG, SOFTMAX, apply_link
from cartserve.model.links import LARGEST_LOG, Link, log_mean_exp, log_odds_factors, log_odds_of

_LINK_CODES = {"identity": IDENTITY, "log": LOG, "softmax": SOFTMAX}


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosting(Ensemble):
    base_scores: Floats
    link: Link

    def predictions(self, matrix: Floats) -> Floats:
        """Shape (n_rows, n_outputs)."""
        return self._linked(self.sums(matrix))

    def contributions_to(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        """The base value and what each column adds: to a class's log odds, or to the answer.

        A column adds to the scores. Factors carry that through the link, with no remainder.
        """
        scores = self.base_scores + self.sums(matrix)
        root_sums = np.tile(self._root_sums, (len(matrix), 1))
        starts = self.base_scores + root_sums
        if len(self.base_scores) > 1:
            bases, factors = log_odds_of(starts, outputs), log_odds_factors(starts, scores, outputs)
        elif self.link == "log":
            bases, factors = self._linked(root_sums)[:, 0], np.exp(log_mean_exp(starts, scores))
        else:  # Nothing changes the probability of an only class.
            bases = self._linked(root_sums)[:, 0]
            factors = np.full(scores.shape, float(self.link == "identity"))
        return bases, self.contributions(matrix, factors)[1]

    def _linked(self, sums: Floats) -> Floats:
        apply_link(_LINK_CODES[self.link], LARGEST_LOG, self.base_scores, sums)
        return sums

    @cached_property
    def _root_sums(self) -> Floats:
        roots = self.trees.nodes.values.take(self.trees.roots[:-1])
        return np.bincount(roots.columns, roots.numbers, roots.n_outputs).astype(np.float64)
