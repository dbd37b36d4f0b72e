"""`ForestClassifier` and `ForestRegressor`."""

from cartserve.estimators.base import Classifier, Regressor
from cartserve.estimators.keywords import documented, with_keywords
from cartserve.estimators.trees import ExactTreeEstimator
from cartserve.params.base import MaxFeatures
from cartserve.params.forest import REGRESSION_MAX_FEATURES


@with_keywords
class _Forest(ExactTreeEstimator):
    _algorithm = "forest"

    n_estimators: int | None = None


@documented
@with_keywords
class ForestClassifier(_Forest, Classifier):
    """A random forest for classes, with the service's defaults."""

    max_features: MaxFeatures | None = "sqrt"


@documented
@with_keywords
class ForestRegressor(_Forest, Regressor):
    """A random forest for a number, with the service's defaults."""

    max_features: MaxFeatures | None = REGRESSION_MAX_FEATURES
