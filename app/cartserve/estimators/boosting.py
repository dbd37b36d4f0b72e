"""`BoostingClassifier` and `BoostingRegressor`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from cartserve.basics.labels import Label
from cartserve.estimators.base import Classifier, Regressor, TableEstimator
from cartserve.model.schema import ColumnType, DateOrder, DecimalMark
from cartserve.params.hyperparameters import Criterion, MaxFeatures


class _Boosting(TableEstimator):
    """Takes the service's hyperparameters, with the service's defaults.

    With a given `n_estimators` no rows are held out, unless `intervals` are asked for.
    """

    _algorithm = "boosting"

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        subsample: float | None = None,
        l2_regularization: float | None = None,
        path_smoothing: float | None = None,
        rows_per_threshold: int | None = None,
        criterion: Criterion | None = None,
        max_depth: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: int | None = None,
        max_leaf_nodes: int | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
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
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.l2_regularization = l2_regularization
        self.path_smoothing = path_smoothing
        self.rows_per_threshold = rows_per_threshold
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.class_weight = class_weight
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


class BoostingClassifier(_Boosting, Classifier):
    """Gradient boosting for classes."""


class BoostingRegressor(_Boosting, Regressor):
    """Gradient boosting for a number."""
