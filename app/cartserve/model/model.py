"""A trained model, with all that is needed to read rows for it and to explain it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.report import Outcome, TreeSize
from cartserve.model.schema import Feature, Label, Schema
from cartserve.model.tree import Tree
from cartserve.model.values import ValueTable


@dataclass(frozen=True, eq=False)
class Model:
    """It takes rows as a matrix of shape (n_rows, len(used_features))."""

    schema: Schema
    outcome: Outcome
    tree: Tree
    shown_threshold: Floats
    """By node: a short threshold that parts the training rows just as the exact one does."""
    observed: ValueTable | None
    """By node: the training rows of each class, or their mean. None in a model of format 1."""

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.tree.used_features]

    @property
    def n_training_rows(self) -> int:
        return int(self.tree.samples[0])

    @cached_property
    def size(self) -> TreeSize:
        tree = self.tree
        return TreeSize(depth=int(tree.depths.max()), leaves=tree.leaf_count, nodes=len(tree))

    @cached_property
    def most_steps(self) -> int:
        """How many splits a row can meet on its way to an answer."""
        return self.size.depth

    def prepare_to_answer(self) -> None:
        """Build the lookup tables now, so that the first request need not wait for them."""
        self.predictions(self.answer(np.full((1, len(self.used_features)), np.nan)))

    def importances(self) -> Floats:
        """Shape (len(schema.features),)."""
        return self.tree.importances(len(self.schema.features))

    def answer(self, matrix: Floats) -> Answers:
        return self._tree_of_used_features.answer(matrix)

    def predictions(self, answers: Answers) -> list[Label]:
        """The number or the label that each row is given."""
        if self.schema.classes is None:
            return list(answers.numbers().tolist())
        return list(self._labels.take(answers.class_indexes()).tolist())

    def leaves_of(self, matrix: Floats) -> Ints:
        return self._tree_of_used_features.leaves_of(matrix)

    def node_prediction(self, node: int) -> Label:
        values, classes = self.tree.values, self.schema.classes
        return float(values.numbers[node]) if classes is None else classes[values.likeliest[node]]

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes, dtype=object)

    @cached_property
    def _tree_of_used_features(self) -> Tree:
        columns = np.searchsorted(self.tree.used_features, self.tree.feature)
        return replace(self.tree, feature=columns.astype(np.int32))
