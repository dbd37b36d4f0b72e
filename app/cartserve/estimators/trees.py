"""`TreeClassifier` and `TreeRegressor`."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.basics.labels import Label
from cartserve.errors import BadInput
from cartserve.estimators.base import Classifier, Regressor, TableEstimator
from cartserve.explain.counterfactuals import Goal, Moves, RowSuggestions, find_counterfactuals
from cartserve.exports.notebook import as_notebook_html
from cartserve.model.picking import pick_tree
from cartserve.model.schema import ColumnType, DateOrder, DecimalMark
from cartserve.model.tree_model import TreeModel
from cartserve.params.hyperparameters import Criterion, MaxFeatures, Pruning


class _Tree(TableEstimator):
    """Takes the service's hyperparameters, but grows the full tree by default."""

    _algorithm = "tree"

    def __init__(
        self,
        *,
        criterion: Criterion | None = None,
        max_depth: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: int | None = None,
        min_weight_fraction_leaf: float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float | None = None,
        ccp_alpha: float | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        shrinkage: float | None = None,
        category_penalty: float | None = None,
        pruning: Pruning = "none",
        max_features: MaxFeatures | None = None,
        random_state: int | None = None,
        monotonic: Mapping[int | str, int] | Sequence[int] | None = None,
        date_parts: bool | None = None,
        costs: Mapping[Any, Mapping[Any, float]] | None = None,
        threshold: float | None = None,
        intervals: bool | None = None,
        threads: int | None = None,
        categorical: Sequence[int | str] = (),
        column_types: Mapping[str, ColumnType] | None = None,
        case_sensitive: Mapping[str, bool] | None = None,
        missing_values: Sequence[Label] | Mapping[str, Sequence[Label]] | None = None,
        decimal: DecimalMark | None = None,
        date_order: DateOrder | None = None,
        group: str | None = None,
        time: str | None = None,
        independent_rows: bool | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.shrinkage = shrinkage
        self.category_penalty = category_penalty
        self.pruning = pruning
        self.max_features = max_features
        self.random_state = random_state
        self.monotonic = monotonic
        self.date_parts = date_parts
        self.costs = costs
        self.threshold = threshold
        self.intervals = intervals
        self.threads = threads
        self.categorical = categorical
        self.column_types = column_types
        self.case_sensitive = case_sensitive
        self.missing_values = missing_values
        self.decimal = decimal
        self.date_order = date_order
        self.group = group
        self.time = time
        self.independent_rows = independent_rows

    def apply(self, X: Any) -> Ints:
        """The id of each row's leaf, as in its explanation."""
        return self._tree_model.leaves_of(self._predict(X).matrix)

    def get_depth(self) -> int:
        return self.model_.size.depth

    def get_n_leaves(self) -> int:
        return self.model_.size.leaves

    def _repr_html_(self) -> str | None:
        return (
            as_notebook_html(self._tree_model, repr(self)) if self.__sklearn_is_fitted__() else None
        )

    def _repr_svg_(self) -> str | bytes | None:
        if self.__sklearn_is_fitted__():
            with suppress(BadInput):  # Too large to draw.
                return self.export("svg")
        return None

    @property
    def _tree_model(self) -> TreeModel:
        return pick_tree(self.model_, None)


class TreeClassifier(_Tree, Classifier):
    """An exact CART tree for classes."""

    def counterfactuals(
        self,
        X: Any,
        wanted: Any,
        fixed: Collection[str] = (),
        limit: int = 3,
        *,
        only_up: Collection[str] = (),
        only_down: Collection[str] = (),
        allow_missing: bool = False,
    ) -> list[RowSuggestions]:
        """For each row, the nearest leaves of the `wanted` class, and how to reach each."""
        moves = Moves(
            fixed=[*fixed], only_up=[*only_up], only_down=[*only_down], allow_missing=allow_missing
        )
        goal = Goal.of(self._tree_model, np.asarray(wanted).item(), moves)
        return list(find_counterfactuals(self._tree_model, self._predict(X).matrix, goal, limit))


class TreeRegressor(_Tree, Regressor):
    """An exact CART tree for a number."""
