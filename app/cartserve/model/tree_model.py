"""A model of one tree, with what people need to read it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import Label
from cartserve.model.model import Model
from cartserve.model.predictions import Predictions
from cartserve.model.tree import LEAF, Tree
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable

_FEWEST_ROWS = 50
"""Stepping fewer rows through a split takes as long as stepping this many."""


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    algorithm = "tree"
    tree: Tree
    shown_threshold: Floats
    """By node: a short threshold that parts the training rows just as the exact one does."""
    observed: ValueTable | None
    """By node: the training rows of each class, or their mean. None in a model of format 1."""
    spreads: Floats | None = None
    """By node: the usual size of its errors. There is one where `report.errors` is."""
    is_boosted: bool = False
    """It is one tree of a boosted model. Its values only add to a score, and it has no impurity."""

    @property
    def trees(self) -> Trees:
        return Trees(self.tree, np.array([0, len(self.tree)]))

    @property
    def n_training_rows(self) -> int:
        return int(self.tree.samples[0])

    @cached_property
    def node_classes(self) -> Ints:
        """The class that each node answers with. In regression, all are 0."""
        values = self.tree.values
        return values.likeliest if self.rule is None else self.rule.decide(values)

    def predict(self, matrix: Floats) -> Predictions:
        decisions = None if self.rule is None else self.node_classes
        return Predictions(self.tree.values, self.leaves_of(matrix), decisions)

    def cost_of(self, n_rows: int) -> int:
        return self.size.depth * max(n_rows, _FEWEST_ROWS)

    def leaves_of(self, matrix: Floats) -> Ints:
        return self._tree_of_used_features.leaves_of(self.split_matrix(matrix))

    def depends_on(self, matrix: Floats, column: int, by_parts: bool) -> Flags:
        asked = self.tree.feature
        if by_parts:
            asked = np.where(asked == LEAF, LEAF, np.take(self.schema.column_of_feature, asked))
        return self.tree.lies_below(asked == self.used_columns[column])[self.leaves_of(matrix)]

    def node_prediction(self, node: int) -> Label:
        values, classes = self.tree.values, self.schema.classes
        return float(values.numbers[node]) if classes is None else classes[self.node_classes[node]]

    def _spreads_of(self, matrix: Floats, predictions: Predictions) -> Floats:
        assert self.spreads is not None
        return self.spreads[predictions.chosen]

    @cached_property
    def _tree_of_used_features(self) -> Tree:
        columns = np.searchsorted(self.used_split_features, self.tree.feature)
        return replace(self.tree, feature=columns.astype(np.int32))
