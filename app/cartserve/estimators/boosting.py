"""`BoostingClassifier` and `BoostingRegressor`."""

from typing import Literal

from cartserve.estimators.base import Classifier, Regressor, TableEstimator
from cartserve.estimators.keywords import documented, with_keywords
from cartserve.params.base import MaxFeatures


@with_keywords
class _Boosting(TableEstimator):
    _algorithm = "boosting"

    tweedie_power: float | None = None
    n_estimators: int | None = None
    learning_rate: float | None = None
    subsample: float | None = None
    max_features: MaxFeatures | Literal["auto"] | None = "auto"
    word_share: float | None = None
    level_means: bool | None = None
    l2_regularization: float | None = None
    path_smoothing: float | None = None
    rows_per_threshold: int | None = None
    intervals: bool | None = None


@documented
class BoostingClassifier(_Boosting, Classifier):
    """Gradient boosting for classes, with the service's defaults."""


@documented
class BoostingRegressor(_Boosting, Regressor):
    """Gradient boosting for a number, with the service's defaults."""
