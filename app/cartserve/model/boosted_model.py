"""A model of gradient boosting: a base score and trees that add to it, then a link."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.ensemble_model import EnsembleModel, Scale
from cartserve.model.links import Link, answers_from, log_mean_exp, log_odds_factors, log_odds_of

if TYPE_CHECKING:
    from cartserve.model.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class BoostedModel(EnsembleModel):
    """Each tree adds to one output. The trees of a round take turns at the last `n_scores`."""

    algorithm = "boosting"
    base_scores: Floats
    """Shape (n_outputs,)."""
    link: Link

    @property
    def n_scores(self) -> int:
        """Two classes need only the second one's."""
        return 1 if self.schema.n_outputs == 2 else self.schema.n_outputs

    @property
    def scale(self) -> Scale:
        if self.schema.classes is None:
            return "value"
        return "log_odds" if len(self.schema.classes) > 1 else "probability"

    def output_of(self, tree: int) -> int:
        return self.schema.n_outputs - self.n_scores + tree % self.n_scores

    def answer(self, matrix: Floats) -> Answers:
        answers = answers_from(self.link, self._scores(matrix))
        return Answers.from_dense(answers).decided_by(self.rule)

    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        """The scores' own add up to the scores. Factors turn that into the `scale`, exactly."""
        scores = self._scores(matrix)
        starts = np.broadcast_to(self._scores_at_roots, scores.shape)
        if self.scale == "log_odds":
            bases, factors = log_odds_of(starts, outputs), log_odds_factors(starts, scores, outputs)
        else:
            bases = answers_from(self.link, starts)[:, 0]
            factors = np.full(scores.shape, float(self.link == "identity"))
            if self.link == "log":
                factors = np.exp(log_mean_exp(starts, scores))
        return bases, self._ensemble.contributions(self.split_matrix(matrix), factors)[1]

    def _scores(self, matrix: Floats) -> Floats:
        return self.base_scores + self._ensemble.sums(self.split_matrix(matrix))

    def _spreads_of(self, matrix: Floats, answers: Answers) -> Floats:
        assert self.outcome.errors is not None
        assert self.outcome.errors.spread_curve is not None
        return self.outcome.errors.spread_curve.at(answers.numbers())

    def _gains(self) -> Floats:
        """Late trees gain little, and count for as little."""
        return self.members.nodes.gain

    @cached_property
    def _scores_at_roots(self) -> Floats:
        roots = self.members.nodes.values.take(self.members.roots[:-1])
        return self.base_scores + np.bincount(roots.columns, roots.numbers, roots.n_outputs)

    @cached_property
    def _ensemble(self) -> "Ensemble":
        from cartserve.model.ensemble import Ensemble  # One tree has no need of Numba.

        return Ensemble(self.members, self.asked_features)
