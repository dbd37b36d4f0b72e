"""The parameters of a random forest."""

from typing import ClassVar

from pydantic import Field

from cartserve.params.base import Algorithm, Count, EstimatorCount, FeatureCount
from cartserve.params.tree import ExactTreeParams

REGRESSION_MAX_FEATURES = 0.34
"""Breiman's third of the columns, rounded up so that three columns give one."""


class ForestParams(ExactTreeParams):
    """Exact trees on bootstrap samples, whose predictions are averaged."""

    algorithm: ClassVar[Algorithm] = "forest"

    n_estimators: EstimatorCount = Field(
        100, description="The number of trees. The default is 100, or 300 under 10,000 rows."
    )
    max_features: FeatureCount = Field(
        "sqrt",
        description="How many columns each split draws to choose from: a count, a share, `sqrt` "
        f"or `log2`. The default is `sqrt` for classes, and {REGRESSION_MAX_FEATURES} for numbers.",
    )
    min_samples_leaf: Count = Field(
        1,
        description="The fewest rows in a leaf. By default it is chosen by the out-of-bag error, "
        "or is 1 where another value sets the trees' size.",
    )
