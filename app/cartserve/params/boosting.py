"""The parameters of gradient boosting."""

from typing import Annotated, ClassVar, Self

from pydantic import Field

from cartserve.errors import BadInput
from cartserve.params.base import (
    LARGEST_COUNT,
    Algorithm,
    Amount,
    Count,
    CriterionName,
    EstimatorCount,
    FeatureCount,
    Objective,
    Params,
    Share,
    TwoOrMore,
)

_MOST_LEAVES = 4096


class GradientParams(Params):
    """The loss of a model whose trees add up to a score."""

    criterion: CriterionName = Field(
        "entropy",
        description="The loss. For classes it is `entropy` (also called `log_loss`). For numbers "
        "it is `squared_error`, which is the default, `absolute_error`, `poisson`, `gamma` or "
        "`tweedie`.",
    )
    tweedie_power: Annotated[float, Field(ge=1, le=2)] = Field(
        1.5,
        description="Under `tweedie`, the variance grows with this power of the mean. With 1 it "
        "is `poisson`, and with 2 `gamma`. The default is 1.5.",
    )

    @property
    def objective(self) -> Objective:
        return Objective.of(self.criterion, self.tweedie_power)

    def with_loss(self) -> Self:
        """Set what defines the loss, so that a model reports it."""
        return self.with_defaults("criterion", *["tweedie_power"] * (self.criterion == "tweedie"))

    def check(self) -> None:
        if self.criterion == "gini":
            raise BadInput(
                f"With the algorithm `{self.algorithm}`, the `criterion` for classes is `entropy`, "
                "the log loss, not `gini`.",
                field="hyperparameters.criterion",
            )
        if self.is_set("tweedie_power") and self.criterion != "tweedie":
            raise BadInput(
                "`tweedie_power` needs the `criterion` `tweedie`.",
                field="hyperparameters.tweedie_power",
            )


class BoostingParams(GradientParams):
    """Small trees that each correct those before them."""

    algorithm: ClassVar[Algorithm] = "boosting"

    n_estimators: EstimatorCount = Field(
        1_000,
        description="The number of rounds. By default, early stopping chooses up to 1,000.",
    )
    learning_rate: Share = Field(
        0.05,
        description="The share of each tree's step that is taken. The default is 0.05, and rises "
        "towards 0.25 for a large table or for few rounds.",
    )
    max_leaf_nodes: TwoOrMore = Field(
        31,
        description=f"The most leaves of a tree, up to {_MOST_LEAVES:,}. By default it is chosen "
        "with the rounds, or is 31 where those are given.",
    )
    min_samples_leaf: Count = Field(
        3, description="The fewest sampled rows in a leaf. The default is 3."
    )
    subsample: Share = Field(
        0.8, description="The share of the rows that each tree learns from. The default is 0.8."
    )
    max_features: FeatureCount = Field(
        0.5,
        description="How many columns each split draws to choose from: a count, a share, `sqrt` "
        "or `log2`. The default is half of them.",
    )
    word_share: Share = Field(
        0.1,
        description="The share of the words that each split draws, beside its `max_features`. "
        "By default that is at least a hundred words, and all where the rounds are given.",
    )
    level_means: bool = Field(
        False,
        description="Whether the levels of a category with over 30 are put in order once, by their "
        "mean target, and not by each node. By default this is chosen with the rounds.",
    )
    l2_regularization: Amount = Field(
        0.5,
        description="Damps each leaf's step, by adding to its sum of hessians. The default is "
        "half the mean weight of a row. Under a Tweedie loss it grows with the mean target too.",
    )
    path_smoothing: Amount = Field(
        30.0,
        description="Pulls a node's step towards its parent's, as so many rows would. The "
        "default is 30, or 0 where the rounds are given.",
    )
    rows_per_threshold: Annotated[int, Field(ge=0, le=LARGEST_COUNT)] = Field(
        20,
        description="A node tries one threshold of a column for so many of its rows, and with 0 "
        "it tries all. The default is 20, or 0 where the rounds are given.",
    )

    @property
    def holds_rows_out(self) -> bool:
        return not self.is_set("n_estimators")

    def check(self) -> None:
        super().check()
        if self.max_leaf_nodes > _MOST_LEAVES:
            raise BadInput(
                f"With boosting, `max_leaf_nodes` is at most {_MOST_LEAVES:,}.",
                field="hyperparameters.max_leaf_nodes",
            )
