"""A model of gradient boosting: a base score and trees that add to it, then a link."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble_model import EnsembleModel, Scale
from cartserve.model.links import Link
from cartserve.model.predictions import Predictions

if TYPE_CHECKING:
    from cartserve.model.boosting import Boosting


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

    def predict(self, matrix: Floats) -> Predictions:
        predictions = self._boosting.predictions(self.split_matrix(matrix))
        return Predictions.from_dense(predictions).decided_by(self.rule)

    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        return self._boosting.contributions_to(self.split_matrix(matrix), outputs)

    def _spreads_of(self, matrix: Floats, predictions: Predictions) -> Floats:
        assert self.report.errors is not None
        assert self.report.errors.spread_curve is not None
        return self.report.errors.spread_curve.at(predictions.numbers())

    def _gains(self) -> Floats:
        """Late trees gain little, and count for as little."""
        return self.members.nodes.gain

    @cached_property
    def _boosting(self) -> "Boosting":
        from cartserve.model.boosting import Boosting  # One tree has no need of Numba.

        return Boosting(
            self.members, self.used_split_features, base_scores=self.base_scores, link=self.link
        )
