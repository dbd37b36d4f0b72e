"""All that turns a row into a prediction: trees, whose values are summed, and a link."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.links import Link
from cartserve.model.trees import Trees

Scale = Literal["value", "probability", "log_odds", "score"]
Method = Literal["shapley", "path"]
"""Of sharing a prediction out among the columns."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A prediction is `link(base_scores + sum of the trees' values)`, or their mean if `average`.

    A forest averages, and so does a single tree. Each of their leaves holds a whole prediction.
    Boosted trees add to one output each, and those of a round take turns at the last `n_scores`.
    """

    trees: Trees
    average: bool
    base_scores: Floats
    """Shape (n_outputs,)."""
    link: Link

    @classmethod
    def mean_of(cls, trees: Trees) -> Self:
        """The ensemble that predicts the mean of these trees."""
        return cls(trees, True, np.zeros(trees.nodes.values.n_outputs), "identity")

    @property
    def n_scores(self) -> int:
        """How many trees a round of boosting adds. Two classes need only the second one's."""
        return 1 if len(self.base_scores) == 2 else len(self.base_scores)

    def output_of(self, tree: int) -> int:
        """The output that this boosted tree adds to."""
        return len(self.base_scores) - self.n_scores + tree % self.n_scores

    def gains(self) -> Floats:
        """By node. Averaged trees count the same, while late boosted ones gain and count little."""
        return self.trees.gain_shares() if self.average else self.trees.nodes.gain
