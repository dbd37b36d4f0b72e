"""A trained model of any algorithm, with all that is needed to read rows for it."""

import sys
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.labels import Label
from cartserve.errors import BadInput
from cartserve.model.date_parts import split_matrix
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble, Method, Scale
from cartserve.model.leaves import NO_TERM, Formulas
from cartserve.model.linear_attribution import LinearAttribution
from cartserve.model.node_details import NodeDetails
from cartserve.model.predictions import Predictions
from cartserve.model.raw_rows import RawRows
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import LEAF, Tree
from cartserve.model.trees import Trees
from cartserve.model.walked_nodes import walked_nodes
from cartserve.params.base import Algorithm
from cartserve.reports.training import TrainingReport, TreeSize

if TYPE_CHECKING:
    from cartserve.model.attribution import Attribution
    from cartserve.model.compiled_ensemble import CompiledEnsemble

_FEWEST_ROWS = 50
"""In NumPy, stepping fewer rows through a split takes as long as stepping this many."""
_COMPILED_STEPS_PER_STEP = 10
_FEWEST_RAW_ROWS = 200
_STEPS_PER_LINEAR_STEP = 100
"""A linear leaf's Shapley values take NumPy about so many times as long."""


class TreeLayout(NamedTuple):
    """All that predicting needs and that takes a pass over every node to find."""

    used_split_features: list[int]
    size: TreeSize
    walked_nodes: Any
    """None for a single tree."""


@dataclass(frozen=True, eq=False)
class Model:
    """It takes rows as a matrix of shape (n_rows, len(used_features)).

    A single tree can be walked in NumPy, so that serving one needs no Numba.
    """

    algorithm: Algorithm
    schema: Schema
    report: TrainingReport
    n_training_rows: int
    ensemble: Ensemble
    node_details: NodeDetails | None = None
    """Only a single tree has these."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the lookup tables behind, and builds its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def trees(self) -> Trees:
        return self.ensemble.trees

    @property
    def is_single_tree(self) -> bool:
        return self.node_details is not None

    @property
    def formulas(self) -> Formulas | None:
        """Those of a single tree whose leaves are linear."""
        return None if self.node_details is None else self.node_details.formulas

    @cached_property
    def tree(self) -> Tree:
        """The first tree, which is all of a single tree's model."""
        return self.trees[0]

    @property
    def layout(self) -> TreeLayout:
        # Before Python 3.12, `cached_property` would make all models wait for a large one.
        if "_layout" not in vars(self):
            self.with_layout(self._find_layout())
        layout: TreeLayout = vars(self)["_layout"]
        return layout

    def _find_layout(self) -> TreeLayout:
        trees, n_nodes = self.trees, len(self.trees.nodes)
        used = np.flatnonzero(np.bincount(trees.nodes.feature[trees.splits()])).tolist()
        if self.formulas is not None:
            used = sorted({*used, *self.formulas.used_features.tolist()})
        size = TreeSize(
            depth=trees.greatest_depth(), leaves=(n_nodes + len(trees)) // 2, nodes=n_nodes
        )
        return TreeLayout(used, size, None if self.is_single_tree else walked_nodes(trees, used))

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
        """The places in `schema.features` of those, or of the dates that they are parts of."""
        return sorted({self.schema.column_of_feature[index] for index in self.used_split_features})

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.used_columns]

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

    def predict(self, matrix: Floats) -> Predictions:
        """Each row's number, or its probabilities and the class that they lead to."""
        if self.formulas is not None:
            numbers = self.formulas_of_used_features.predict(
                self.split_matrix(matrix), self.leaves_of(matrix)
            )
            return Predictions.from_dense(numbers[:, None])
        if self.is_single_tree:
            return self.node_predictions[self.leaves_of(matrix)]
        values = self.compiled.predict(self.split_matrix(matrix))
        return Predictions.from_dense(values).decided_by(self.rule)

    def takes_raw(self, n_rows: int) -> bool:
        """Whether `predict_raw` can give so many rows their predictions, and is worth it."""
        return self._walks_compiled(n_rows) and self.formulas is None

    def _walks_compiled(self, n_rows: int) -> bool:
        """Whether so many rows are worth the compiled walk. A tree never loads Numba for it."""
        is_loaded = not self.is_single_tree or "numba" in sys.modules
        return n_rows >= _FEWEST_RAW_ROWS and is_loaded

    def predict_raw(self, raw: RawRows) -> tuple[Predictions, bool]:
        """Also tell whether any cell is unusual. The columns are those of `used_split_features`."""
        if self.is_single_tree:
            leaves, is_unusual = self.compiled.leaves(raw)
            return self.node_predictions[leaves], is_unusual
        values, is_unusual = self.compiled.predict_raw(raw)
        return Predictions.from_dense(values).decided_by(self.rule), is_unusual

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
        return self.attribution.contributions(
            self.split_matrix(matrix), outputs, method, raw_scores
        )

    def shapley_steps(self, n_rows: int) -> int:
        """The most work that so many rows' Shapley values can take."""
        most_columns_on_a_path = min(self.size.depth, len(self.used_columns))
        steps = n_rows * self.size.nodes * max(1, -(-most_columns_on_a_path // 2))
        return steps if self.formulas is None else steps * _STEPS_PER_LINEAR_STEP

    @cached_property
    def column_of_used_feature(self) -> Ints:
        """For each of `used_split_features`, its place in `used_features`, or that of its date."""
        columns = [self.schema.column_of_feature[index] for index in self.used_split_features]
        return np.searchsorted(self.used_columns, columns)

    @cached_property
    def attribution(self) -> "Attribution | LinearAttribution":
        if self.formulas is not None:
            return LinearAttribution(
                self._tree_of_used_features,
                self.formulas_of_used_features,
                self.column_of_used_feature,
            )
        from cartserve.model.attribution import Attribution  # It imports Numba.

        return Attribution(self.compiled, self.column_of_used_feature, self.size.depth)

    def intervals(
        self, matrix: Floats, predictions: Predictions, is_later: Flags, coverage: float
    ) -> Floats:
        """Shape (n_rows, 2). `is_later` marks the rows that may come after the training rows."""
        errors = self.report.errors
        if self.schema.classes is not None:
            raise BadInput("Intervals are for regression. Use the probabilities.", field="interval")
        if errors is None:
            raise BadInput(
                "This model has no errors to make intervals from: it was stored by an earlier "
                "version, or held no rows out. Train it again, on 10 rows or more; an estimator "
                "whose size is given needs `intervals=True`.",
                field="interval",
            )
        numbers = predictions.numbers()
        if self.node_details is not None and self.node_details.residual_scales is not None:
            leaves = predictions.chosen if self.formulas is None else self.leaves_of(matrix)
            scales = self.node_details.residual_scales[leaves]
        elif errors.spread_curve is not None:
            scales = errors.spread_curve.at(numbers)
        else:
            scales = self.compiled.disagreement(self.split_matrix(matrix), numbers)
        return errors.intervals(numbers, scales, is_later, coverage)

    def importances(self) -> Floats:
        """Shape (len(schema.features),): each column's share of what all splits and terms gain."""
        splits, formulas = self.trees.splits(), self.formulas
        columns = np.take(self.schema.column_of_feature, self.trees.nodes.feature[splits])
        if formulas is None:
            each_gain = self.ensemble.gains()[splits]
        else:  # A term's gain is in the target's units, as the tree's own are.
            is_term = formulas.features != NO_TERM
            columns = np.append(columns, formulas.features[is_term])
            each_gain = np.append(self.tree.gain[splits], formulas.gains[is_term])
        gains = np.bincount(columns, each_gain, len(self.schema.features))
        shares: Floats = gains / (gains.sum() or 1.0)
        return shares

    def depends_on(self, matrix: Floats, column: int, by_parts: bool) -> Flags:
        """For each row, whether its prediction may rest on this column, or on its date parts."""
        feature = self.used_columns[column]
        if not self.is_single_tree:
            return np.full(len(matrix), by_parts or feature in self.used_split_features)
        by_node = self.tree.feature
        if by_parts:
            columns = np.take(self.schema.column_of_feature, by_node)
            by_node = np.where(by_node == LEAF, LEAF, columns)
        rests_on_it = self.tree.lies_below(by_node == feature)
        if self.formulas is not None:
            rests_on_it |= (self.formulas.features == feature).any(axis=1)
        return rests_on_it[self.leaves_of(matrix)]

    def cost_of(self, n_rows: int) -> int:
        """The most that predicting costs, in units of one row's step through a split in NumPy."""
        if self.is_single_tree:
            return self.size.depth * max(n_rows, _FEWEST_ROWS)
        return n_rows * (1 + self.size.depth) * len(self.trees) // _COMPILED_STEPS_PER_STEP

    def prepare_to_predict(self) -> None:
        """Build the lookup tables now, so that the first request need not wait for them."""
        row = np.full((1, len(self.used_features)), np.nan)
        self.labels_of(self.predict(row))
        if not self.is_single_tree:
            self.contributions(row, np.zeros(1, dtype=np.int64), self.usual_method)
        # Reading a cached property builds it.
        _ = [feature.code_by_key for feature in self.used_features]

    def split_matrix(self, matrix: Floats) -> Floats:
        """The matrix with a column for each of `used_split_features`, such as a date's weekday."""
        if not self.schema.date_parts:
            return matrix
        features = [self.schema.split_features[index] for index in self.used_split_features]
        return split_matrix(matrix, features, self.column_of_used_feature.tolist())

    def leaves_of(self, matrix: Floats) -> Ints:
        """Each row's leaf in a single tree."""
        if self._walks_compiled(len(matrix)):
            return self.compiled.leaves(RawRows(self.split_matrix(matrix))).values
        return self._tree_of_used_features.leaves_of(self.split_matrix(matrix))

    @cached_property
    def node_predictions(self) -> Predictions:
        """What each node of a single tree predicts."""
        return Predictions(self.tree.values, np.arange(len(self.tree))).decided_by(self.rule)

    @cached_property
    def _tree_of_used_features(self) -> Tree:
        columns = np.searchsorted(self.used_split_features, self.tree.feature)
        return replace(self.tree, feature=columns.astype(np.int32))

    @cached_property
    def formulas_of_used_features(self) -> Formulas:
        """The `formulas`, for the `split_matrix`."""
        assert self.formulas is not None
        return self.formulas.for_columns(self.used_split_features)

    @cached_property
    def compiled(self) -> "CompiledEnsemble":
        from cartserve.model.compiled_ensemble import CompiledEnsemble  # It imports Numba.

        return CompiledEnsemble(
            self.ensemble, self.used_split_features, nodes=self.layout.walked_nodes
        )

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.schema.classes, dtype=object)
