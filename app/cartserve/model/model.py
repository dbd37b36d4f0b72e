"""A trained model, with all that is needed to read rows for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Flags, Floats
from cartserve.basics.labels import Label
from cartserve.errors import BadInput
from cartserve.model.date_parts import split_matrix
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Feature, Schema
from cartserve.model.trees import Trees
from cartserve.params.hyperparameters import Algorithm
from cartserve.reports.training import TrainingReport, TreeSize


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """It takes rows as a matrix of shape (n_rows, len(used_features))."""

    algorithm: ClassVar[Algorithm]
    schema: Schema
    report: TrainingReport

    @property
    @abstractmethod
    def trees(self) -> Trees: ...

    @property
    @abstractmethod
    def n_training_rows(self) -> int: ...

    @abstractmethod
    def predict(self, matrix: Floats) -> Predictions: ...

    @abstractmethod
    def cost_of(self, n_rows: int) -> int:
        """Of answering, at most, in units of one row's step through a split of a single tree."""

    @abstractmethod
    def depends_on(self, matrix: Floats, column: int, by_parts: bool) -> Flags:
        """For each row, whether its answer may rest on this column, or on its date parts too."""

    @abstractmethod
    def _spreads_of(self, matrix: Floats, predictions: Predictions) -> Floats:
        """For each row, the usual size of its error, up to a factor that `report.errors` has."""

    @cached_property
    def used_split_features(self) -> list[int]:
        """The places in `schema.split_features` of those that some tree splits on."""
        return list(np.unique(self.trees.nodes.feature[self.trees.splits()]).tolist())

    @cached_property
    def used_columns(self) -> list[int]:
        """The places in `schema.features` of those, or of the dates that they are parts of."""
        return sorted({self.schema.column_of_feature[index] for index in self.used_split_features})

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.used_columns]

    @cached_property
    def rule(self) -> DecisionRule | None:
        """None in regression."""
        return DecisionRule.of(self.schema, commonest=int(self.report.guess))

    @cached_property
    def size(self) -> TreeSize:
        """The greatest depth, and the leaves and nodes of all trees together."""
        n_nodes = len(self.trees.nodes)
        leaves = (n_nodes + len(self.trees)) // 2
        return TreeSize(depth=self.trees.greatest_depth(), leaves=leaves, nodes=n_nodes)

    def prepare_to_predict(self) -> None:
        """Build the lookup tables now, so that the first request need not wait for them."""
        self.labels_of(self.predict(np.full((1, len(self.used_features)), np.nan)))
        # Asking for a cached property builds it.
        _ = self.size, [feature.code_by_key for feature in self.used_features]

    def importances(self) -> Floats:
        """Shape (len(schema.features),): each column's share of what all splits gain."""
        splits = self.trees.splits()
        columns = np.take(self.schema.column_of_feature, self.trees.nodes.feature[splits])
        gains = np.bincount(columns, self._gains()[splits], len(self.schema.features))
        shares: Floats = gains / (gains.sum() or 1.0)
        return shares

    def labels_of(self, predictions: Predictions) -> list[Label]:
        """The number or the label that each row is given."""
        if self.schema.classes is None:
            return list(predictions.numbers().tolist())
        return list(self._labels.take(predictions.class_indexes()).tolist())

    def split_matrix(self, matrix: Floats) -> Floats:
        """With a column for each of `used_split_features`, which may be parts of dates."""
        if not self.schema.date_parts:
            return matrix
        schema, asked = self.schema, self.used_split_features
        columns = [self.used_columns.index(schema.column_of_feature[index]) for index in asked]
        return split_matrix(matrix, [schema.split_features[index] for index in asked], columns)

    def intervals(
        self, matrix: Floats, predictions: Predictions, is_later: Flags, coverage: float
    ) -> Floats:
        """Shape (n_rows, 2). `is_later` marks the rows that may come after the training rows."""
        if self.schema.classes is not None:
            raise BadInput("Intervals are for regression. Use the probabilities.", field="interval")
        if self.report.errors is None:
            raise BadInput(
                "This model has no errors to make intervals from: it was stored by an earlier "
                "version, or held no rows out. Train it again, on 10 rows or more; a "
                "`TreeRegressor` needs `intervals=True`.",
                field="interval",
            )
        spreads = self._spreads_of(matrix, predictions)
        return self.report.errors.intervals(predictions.numbers(), spreads, is_later, coverage)

    def _gains(self) -> Floats:
        """By node. Every tree counts the same."""
        return self.trees.gain_shares()

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes, dtype=object)
