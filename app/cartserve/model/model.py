"""A trained model, with all that is needed to read rows for it and to explain it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.errors import BadInput
from cartserve.model.answers import Answers
from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.model.date_parts import split_matrix
from cartserve.model.decisions import DecisionRule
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
    spreads: Floats | None = None
    """By node: the usual size of its errors. There is one where `outcome.errors` is."""

    @cached_property
    def used_columns(self) -> list[int]:
        """The places in `schema.features` of those that the tree asks about, or about parts of."""
        return sorted({self.schema.column_of_feature[index] for index in self.tree.used_features})

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.used_columns]

    @cached_property
    def rule(self) -> DecisionRule | None:
        """None in regression."""
        return DecisionRule.of(self.schema, commonest=int(self.outcome.guess))

    @cached_property
    def node_classes(self) -> Ints:
        """The class that each node answers with. In regression, all are 0."""
        values = self.tree.values
        return values.likeliest if self.rule is None else self.rule.decide(values)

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
        for feature in self.used_features:
            feature.code_by_key  # noqa: B018 - asking for it builds it

    def importances(self) -> Floats:
        """Shape (len(schema.features),)."""
        by_feature = self.tree.importances(len(self.schema.split_features))
        return np.bincount(self.schema.column_of_feature, by_feature).astype(np.float64)

    def answer(self, matrix: Floats) -> Answers:
        decisions = None if self.rule is None else self.node_classes
        return Answers(self.tree.values, self.leaves_of(matrix), decisions)

    def predictions(self, answers: Answers) -> list[Label]:
        """The number or the label that each row is given."""
        if self.schema.classes is None:
            return list(answers.numbers().tolist())
        return list(self._labels.take(answers.class_indexes()).tolist())

    def leaves_of(self, matrix: Floats) -> Ints:
        return self._tree_of_used_features.leaves_of(self.split_matrix(matrix))

    def split_matrix(self, matrix: Floats) -> Floats:
        """With a column for each of `tree.used_features`, which may be parts of dates."""
        if not self.schema.date_parts:
            return matrix
        schema, used = self.schema, self.tree.used_features
        columns = [self.used_columns.index(schema.column_of_feature[index]) for index in used]
        return split_matrix(matrix, [schema.split_features[index] for index in used], columns)

    def intervals(self, answers: Answers, is_later: Flags, coverage: float) -> Floats:
        """Shape (n_rows, 2). `is_later` marks the rows that may come after the training rows."""
        if self.schema.classes is not None:
            raise BadInput("Intervals are for regression. Use the probabilities.", field="interval")
        if self.outcome.errors is None or self.spreads is None:
            raise BadInput(
                "This model has no errors to make intervals from: it was stored by an earlier "
                "version, or held no rows out. Train it again, on 10 rows or more; an estimator "
                "needs `intervals=True`.",
                field="interval",
            )
        spreads = self.spreads[answers.chosen]
        return self.outcome.errors.intervals(answers.numbers(), spreads, is_later, coverage)

    def node_prediction(self, node: int) -> Label:
        values, classes = self.tree.values, self.schema.classes
        return float(values.numbers[node]) if classes is None else classes[self.node_classes[node]]

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes, dtype=object)

    @cached_property
    def _tree_of_used_features(self) -> Tree:
        columns = np.searchsorted(self.tree.used_features, self.tree.feature)
        return replace(self.tree, feature=columns.astype(np.int32))
