"""What a caller can ask of a model."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from cartserve.basics.bounds import (
    HEAVIEST_WEIGHT,
    LIGHTEST_WEIGHT,
)
from cartserve.basics.frozen import is_unset
from cartserve.basics.labels import Label, Task, category_key, label_text
from cartserve.errors import BadInput, listed, quoted

Criterion = Literal["gini", "entropy", "squared_error", "absolute_error", "poisson"]
Algorithm = Literal["tree", "forest", "boosting"]
Pruning = Literal["auto", "none", "cross_validation", "reduced_error"]


Amount = Annotated[float, Field(ge=0, le=1e300, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, le=HEAVIEST_WEIGHT, allow_inf_nan=False)]
_LARGEST_COUNT = 2**31 - 1
MaxFeatures = int | float | Literal["sqrt", "log2"]
MOST_BOOSTED_LEAVES = 4096
_EXACT_TREES = "ccp_alpha min_impurity_decrease min_weight_fraction_leaf category_penalty".split()
_BOOSTING = "learning_rate subsample l2_regularization path_smoothing rows_per_threshold".split()
_TAKEN_ONLY_BY: dict[str, tuple[Algorithm, ...]] = {
    **dict.fromkeys(["pruning", "shrinkage"], ("tree",)),
    **dict.fromkeys(_EXACT_TREES, ("tree", "forest")),
    "n_estimators": ("forest", "boosting"),
    **dict.fromkeys(_BOOSTING, ("boosting",)),
}


class Hyperparameters(BaseModel):
    """Names that scikit-learn has too keep its meaning. `null` is the same as leaving a key out."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    criterion: Criterion | None = None
    max_depth: int | None = Field(None, ge=-1, le=_LARGEST_COUNT, description="-1 is unlimited.")
    min_samples_split: int | None = Field(None, ge=2, le=_LARGEST_COUNT)
    min_samples_leaf: int | None = Field(None, ge=1, le=_LARGEST_COUNT)
    min_weight_fraction_leaf: float | None = Field(
        None,
        ge=0,
        le=0.5,
        description="A leaf's least share of the total weight.",
        exclude_if=is_unset,
    )
    max_leaf_nodes: int | None = Field(
        None, ge=2, le=_LARGEST_COUNT, description="Grows the best splits first."
    )
    min_impurity_decrease: Amount | None = None
    ccp_alpha: Amount | None = Field(None, description="Minimal cost-complexity pruning.")
    class_weight: Literal["balanced"] | dict[str, Weight] | None = None
    shrinkage: Amount | None = Field(
        None, description="Scales each step to a child by 1 / (1 + shrinkage / parent's weight)."
    )
    category_penalty: Amount | None = Field(
        None, description="Handicaps categories with many levels, which fit noise easily."
    )
    pruning: Pruning | None = Field(
        None, description="`auto` chooses the tree's size, unless a size control is set."
    )
    monotonic: dict[str, Annotated[int, Field(ge=-1, le=1)]] | None = Field(
        None,
        description="By column: with 1 the number, or the probability of `positive_class`, only "
        "rises with it, and with -1 it only falls.",
        exclude_if=is_unset,
    )
    date_parts: bool | None = Field(
        None,
        description="Unless false, a date's weekday, month and hour can be split on too.",
        exclude_if=is_unset,
    )
    n_estimators: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="A forest's trees, or the rounds of boosting.",
        exclude_if=is_unset,
    )
    max_features: MaxFeatures | None = Field(
        None,
        description="How many columns each split draws to choose from: a count, or a share.",
        exclude_if=is_unset,
    )
    random_state: int | None = Field(None, ge=0, lt=2**32, exclude_if=is_unset)
    learning_rate: float | None = Field(
        None, gt=0, le=1, description="Scales each boosted tree.", exclude_if=is_unset
    )
    subsample: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of the rows that each boosted tree learns from.",
        exclude_if=is_unset,
    )
    l2_regularization: Amount | None = Field(
        None, description="Added to a boosted leaf's sum of hessians.", exclude_if=is_unset
    )
    path_smoothing: Amount | None = Field(
        None,
        description="Draws a boosted node towards its parent, as so many of its rows would.",
        exclude_if=is_unset,
    )
    rows_per_threshold: int | None = Field(
        None,
        ge=0,
        le=_LARGEST_COUNT,
        description="A boosted node tries one threshold for so many rows. With 0 it tries all.",
        exclude_if=is_unset,
    )

    @field_validator("max_features")
    @classmethod
    def _check_features(cls, count: MaxFeatures | None) -> MaxFeatures | None:
        if isinstance(count, int | float) and not 0 < count <= (
            1 if type(count) is float else _LARGEST_COUNT
        ):
            raise ValueError("must be a count from 1, a share up to 1.0, `sqrt` or `log2`")
        return count

    @field_validator("max_depth")
    @classmethod
    def _refuse_no_depth(cls, depth: int | None) -> int | None:
        if depth == 0:
            raise ValueError("must be at least 1, or -1 for unlimited")
        return depth

    @property
    def controls_size(self) -> bool:
        return bool(
            self.max_depth
            or self.max_leaf_nodes
            or self.min_weight_fraction_leaf
            or self.min_impurity_decrease
            or self.ccp_alpha
            or self.limits_rows
        )

    @property
    def limits_rows(self) -> bool:
        return (self.min_samples_split or 2) > 2 or (self.min_samples_leaf or 1) > 1

    def with_pruning_settled(self, has_validation: bool) -> "Hyperparameters":
        """`auto` stays only where a size is to be chosen."""
        pruning = self.pruning or "auto"
        if pruning == "auto" and has_validation:
            pruning = "reduced_error"
        elif pruning == "auto" and self.controls_size:
            pruning = "none"
        return self.changed(pruning=pruning)

    @property
    def implied_task(self) -> Task | None:
        if self.criterion is None:
            return None
        return "classification" if self.criterion in ("gini", "entropy") else "regression"

    def check_task(self, task: Task) -> None:
        if self.implied_task not in (None, task):
            raise BadInput(
                f"The criterion {self.criterion!r} is for {self.implied_task}, not {task}.",
                field="hyperparameters.criterion",
            )
        if task == "regression" and self.class_weight is not None:
            raise BadInput(
                "class_weight is for classification, not regression.",
                field="hyperparameters.class_weight",
            )

    def check_algorithm(self, algorithm: Algorithm) -> None:
        for name, takers in _TAKEN_ONLY_BY.items():
            if algorithm not in takers and getattr(self, name) is not None:
                raise BadInput(
                    f"`{name}` is for the algorithm `{'` or `'.join(takers)}`, not `{algorithm}`.",
                    field=f"hyperparameters.{name}",
                )
        if algorithm == "boosting" and self.criterion == "gini":
            raise BadInput(
                "The `criterion` of boosting for classes is `entropy`, the log loss, not `gini`.",
                field="hyperparameters.criterion",
            )
        if algorithm == "boosting" and (self.max_leaf_nodes or 0) > MOST_BOOSTED_LEAVES:
            raise BadInput(
                f"With boosting, `max_leaf_nodes` is at most {MOST_BOOSTED_LEAVES:,}.",
                field="hyperparameters.max_leaf_nodes",
            )

    def count_drawn_features(self, n_features: int) -> int:
        asked = self.max_features
        if isinstance(asked, str):
            asked = int(math.sqrt(n_features) if asked == "sqrt" else math.log2(n_features))
        elif isinstance(asked, float):
            asked = int(asked * n_features)
        return n_features if asked is None else min(max(asked, 1), n_features)

    def listed_class_weights(self, classes: list[Label]) -> list[float]:
        """The weight that a `class_weight` map gives each class; 1 for those it leaves out."""
        weights = [1.0] * len(classes)
        if not isinstance(self.class_weight, dict):
            return weights
        by_key = {category_key(label): index for index, label in enumerate(classes)}
        by_text = {label_text(label): index for index, label in enumerate(classes)}
        for name, weight in self.class_weight.items():
            index = by_text.get(name, by_key.get(category_key(name)))
            if index is None:
                raise BadInput(
                    f"class_weight names {quoted(name)}, but the classes are {listed(classes)}.",
                    field="hyperparameters.class_weight",
                )
            weights[index] = weight if weight >= LIGHTEST_WEIGHT else 0.0
        if not any(weights):
            raise BadInput("class_weight is 0 for all.", field="hyperparameters.class_weight")
        return weights

    def changed(self, **changes: object) -> "Hyperparameters":
        return self.model_copy(update=changes)
