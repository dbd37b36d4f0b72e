"""`AdditiveClassifier` and `AdditiveRegressor`."""

from collections.abc import Sequence

from cartserve.estimators.base import ReadableClassifier, Regressor, TableEstimator
from cartserve.estimators.keywords import documented, with_keywords


@with_keywords
class _Additive(TableEstimator):
    _algorithm = "additive"

    interactions: int | Sequence[Sequence[int | str]] | None = None
    leaf_budget: int | None = None
    tweedie_power: float | None = None


@documented
class AdditiveClassifier(_Additive, ReadableClassifier):
    """A scorecard for classes: a sum of step functions, with the service's defaults."""


@documented
class AdditiveRegressor(_Additive, Regressor):
    """A sum of step functions for a number, or a tariff of factors, with the service's defaults."""
