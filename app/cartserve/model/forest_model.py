"""A model that is a random forest."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.ensemble_model import EnsembleModel, Scale
from cartserve.model.predictions import Predictions

if TYPE_CHECKING:
    from cartserve.model.forest import Forest


class ForestModel(EnsembleModel):
    algorithm = "forest"

    @property
    def scale(self) -> Scale:
        return "value" if self.schema.classes is None else "probability"

    def predict(self, matrix: Floats) -> Predictions:
        means = self._forest.means(self.split_matrix(matrix))
        return Predictions.from_dense(means).decided_by(self.rule)

    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        is_wanted = outputs[:, None] == np.arange(self.schema.n_outputs)
        return self._forest.contributions(self.split_matrix(matrix), is_wanted / len(self.members))

    def _spreads_of(self, matrix: Floats, predictions: Predictions) -> Floats:
        return self._forest.spreads(self.split_matrix(matrix), predictions.numbers())

    @cached_property
    def _forest(self) -> "Forest":
        from cartserve.model.forest import Forest  # One tree has no need of Numba.

        return Forest(self.members, self.used_split_features)
