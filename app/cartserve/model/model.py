"""A trained model of any algorithm, with all that is needed to read rows for it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import Label
from cartserve.basics.sparse import Matrix
from cartserve.errors import BadInput
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble, Method, Scale
from cartserve.model.node_details import NodeDetails
from cartserve.model.parts import Splitter, starts_of_words
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import Tree
from cartserve.model.trees import Trees
from cartserve.model.walkers import ManyTrees, SingleTree, TreeLayout, Walker
from cartserve.params.base import Algorithm
from cartserve.reports.intervals import Errors, RowKinds
from cartserve.reports.training import TrainingReport, TreeSize

_ROWS_OF_A_BATCH = 100
"""So many rows take another way through small trees than a single one does."""


@dataclass(frozen=True, eq=False)
class Model:
    """It takes rows as an encoded matrix of its `used_features`, of shape (n_rows, `width`)."""

    algorithm: Algorithm
    schema: Schema
    report: TrainingReport
    n_training_rows: int
    ensemble: Ensemble
    node_details: NodeDetails | None = None
    """A single tree has these, and so has an additive model, for the nodes of all its trees."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the lookup tables behind, and builds its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def trees(self) -> Trees:
        return self.ensemble.trees

    @property
    def is_single_tree(self) -> bool:
        return self.algorithm == "tree"

    @cached_property
    def walker(self) -> Walker:
        """It takes the `split_matrix`."""
        parts = self.ensemble, self.layout, self.rule, self.column_of_used_feature
        if not self.is_single_tree:
            return ManyTrees(*parts)
        assert self.node_details is not None
        return SingleTree(*parts, self.node_details)

    @property
    def single_tree(self) -> SingleTree:
        """The `walker` of a model that `is_single_tree`."""
        assert isinstance(self.walker, SingleTree)
        return self.walker

    @cached_property
    def tree(self) -> Tree:
        """The first tree, which is all of a single tree's model."""
        return self.trees[0]

    @property
    def layout(self) -> TreeLayout:
        # Before Python 3.12, `cached_property` would make all models wait for a large one.
        if "_layout" not in vars(self):
            self.with_layout(TreeLayout.of(self.ensemble, self.is_single_tree))
        layout: TreeLayout = vars(self)["_layout"]
        return layout

    def with_layout(self, layout: TreeLayout) -> "Model":
        """Spare this model the work on its `layout`."""
        vars(self)["_layout"] = layout
        return self

    @property
    def used_split_features(self) -> list[int]:
        """The places in `schema.split_features` of those in some split or formula."""
        return self.layout.used_split_features

    @cached_property
    def used_columns(self) -> list[int]:
        """The places in `schema.features` of those, or of the columns that they are parts of."""
        return sorted({self.schema.column_of_feature[index] for index in self.used_split_features})

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.used_columns]

    @cached_property
    def width(self) -> int:
        """How many cells a row has: one for each of `used_features`, and then their words."""
        return int(starts_of_words(self.used_features)[-1])

    @cached_property
    def rule(self) -> DecisionRule | None:
        """How probabilities become a class. It is None in regression."""
        return DecisionRule.of(self.schema, commonest=int(self.report.guess))

    @property
    def size(self) -> TreeSize:
        """The greatest depth, and the leaves and nodes of all trees together."""
        return self.layout.size

    @property
    def scale(self) -> Scale:
        """What the `contributions` add up to."""
        if self.schema.classes is None:
            return "value"
        has_odds = self.ensemble.link == "softmax" and len(self.schema.classes) > 1
        return "log_odds" if has_odds else "probability"

    def predict(self, matrix: Matrix) -> Predictions:
        """Each row's number, or its probabilities and the class that they lead to."""
        return self.walker.predict(self.split_matrix(matrix))

    def labels_of(self, predictions: Predictions) -> list[Label]:
        """The number or the label that each row is given."""
        if self.schema.classes is None:
            return list(predictions.numbers().tolist())
        return list(self._labels.take(predictions.class_indexes()).tolist())

    @property
    def usual_method(self) -> Method:
        """A boosted tree's path says little, while a single tree's is the explanation."""
        return "path" if self.ensemble.average else "shapley"

    def contributions(
        self, matrix: Floats, outputs: Ints, method: Method, raw_scores: bool = False
    ) -> tuple[Floats, Floats]:
        """For one output of each row: the base value, and what each used feature adds."""
        return self.walker.attribution.contributions(
            self.split_array(matrix), outputs, method, raw_scores
        )

    def shapley_steps(self, n_rows: int) -> int:
        """The most work that so many rows' Shapley values can take."""
        most_columns_on_a_path = min(self.size.depth, len(self.used_columns))
        steps = n_rows * self.size.nodes * max(1, -(-most_columns_on_a_path // 2))
        return steps * self.ensemble.leaves.shapley_cost

    @cached_property
    def column_of_used_feature(self) -> Ints:
        """For each of `used_split_features`, the place of its column in `used_features`."""
        columns = [self.schema.column_of_feature[index] for index in self.used_split_features]
        return np.searchsorted(self.used_columns, columns)

    def errors_for(self, field: str) -> Errors:
        """The measured errors, which the request's `interval` or `quantiles` needs."""
        if self.schema.classes is not None:
            what = "Intervals" if field == "interval" else "Quantiles"
            raise BadInput(f"{what} are for regression. Use the probabilities.", field=field)
        if self.report.errors is None:
            raise BadInput(
                "This model has no errors to make intervals from: it was stored by an earlier "
                "version, or held no rows out. Train it again, on 10 rows or more; an estimator "
                "whose size is given needs `intervals=True`.",
                field=field,
            )
        return self.report.errors

    def quantiles(
        self, matrix: Matrix, predictions: Predictions, kinds: RowKinds, shares: Sequence[float]
    ) -> Floats:
        """Shape (n_rows, len(shares)): the values that a row's target stays below so often."""
        errors, numbers = self.errors_for("quantiles"), predictions.numbers()
        scales = np.ones(len(numbers))
        if errors.spread_curve is None:
            scales = self.walker.residual_scales(self.split_matrix(matrix), predictions)
        return errors.quantiles_at(numbers, scales, kinds, shares)

    def importances(self) -> Floats:
        """Shape (len(schema.features),): each column's share of what all splits and terms gain."""
        return self.ensemble.importances(self.schema.column_of_feature, len(self.schema.features))

    def depends_on(self, matrix: Matrix, column: int, by_parts: bool) -> Flags:
        """For each row, whether its prediction may rest on this column, or on its parts."""
        features = self.column_of_used_feature == column
        if not by_parts:
            features &= np.equal(self.used_split_features, self.used_columns[column])
        return self.walker.reads(self.split_matrix(matrix), features)

    def prepare_to_predict(self) -> None:
        """Build the lookup tables now, so that the first request need not wait for them."""
        row = np.zeros((1, self.width))
        row[:, : len(self.used_features)] = np.nan
        self.labels_of(self.predict(row))
        if not self.is_single_tree:
            self.predict(row.repeat(_ROWS_OF_A_BATCH, axis=0))
            self.contributions(row, np.zeros(1, dtype=np.int64), self.usual_method)
        # Reading a cached property builds it.
        _ = [feature.code_by_key for feature in self.used_features]

    def split_matrix(self, matrix: Matrix) -> Matrix:
        """The matrix with a column for each of `used_split_features`, such as a date's weekday."""
        return matrix if self._splitter is None else self._splitter.split(matrix)

    def split_array(self, matrix: Floats) -> Floats:
        """The `split_matrix`, as an array however many words it has."""
        return matrix if self._splitter is None else self._splitter.split_densely(matrix)

    @cached_property
    def _splitter(self) -> Splitter | None:
        if len(self.schema.split_features) == len(self.schema.features):
            return None
        features = [self.schema.split_features[index] for index in self.used_split_features]
        return Splitter(self.used_features, features)

    def leaves_of(self, matrix: Matrix) -> Ints:
        """Each row's leaf in a single tree."""
        return self.single_tree.leaves_of(self.split_matrix(matrix))

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes, dtype=object)
