"""The parameters that every algorithm has."""

import math
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from cartserve.basics.bounds import HEAVIEST_WEIGHT
from cartserve.basics.labels import Task
from cartserve.errors import BadInput

Algorithm = Literal["tree", "forest", "boosting", "additive"]
Criterion = Literal[
    "gini", "entropy", "squared_error", "absolute_error", "poisson", "gamma", "tweedie"
]
MaxFeatures = int | float | Literal["sqrt", "log2"]

LARGEST_COUNT = 2**31 - 1


class Objective(NamedTuple):
    """A criterion with all that defines its loss."""

    criterion: Criterion | None = None
    power: float | None = None
    """Of a Tweedie deviance, which has Poisson's at 1 and the gamma's at 2. Otherwise None."""

    @classmethod
    def of(cls, criterion: Criterion | None, tweedie_power: float | None) -> Self:
        powers: dict[str | None, float | None] = {
            "poisson": 1,
            "gamma": 2,
            "tweedie": tweedie_power,
        }
        return cls(criterion, powers.get(criterion))


def task_of(criterion: Criterion | None) -> Task | None:
    if criterion is None:
        return None
    return "classification" if criterion in ("gini", "entropy") else "regression"


def _check_depth(depth: int) -> int:
    if depth == 0:
        raise ValueError("must be at least 1, or -1 for unlimited")
    return depth


def _check_max_features(value: MaxFeatures) -> MaxFeatures:
    largest = 1 if isinstance(value, float) else LARGEST_COUNT
    if not isinstance(value, str) and not 0 < value <= largest:
        raise ValueError("must be a count from 1, a share up to 1.0, `sqrt` or `log2`")
    return value


def _entropy_for_log_loss(name: object) -> object:
    """They are one criterion, which scikit-learn knows by both names."""
    return "entropy" if name == "log_loss" else name


Amount = Annotated[float, Field(ge=0, le=1e300, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
TwoOrMore = Annotated[int, Field(ge=2, le=LARGEST_COUNT)]
EstimatorCount = Annotated[int, Field(ge=1, le=10_000)]
CriterionName = Annotated[Criterion, BeforeValidator(_entropy_for_log_loss)]
FeatureCount = Annotated[MaxFeatures, AfterValidator(_check_max_features)]
_Depth = Annotated[int, Field(ge=-1, le=LARGEST_COUNT), AfterValidator(_check_depth)]
_Weight = Annotated[float, Field(ge=0, le=HEAVIEST_WEIGHT, allow_inf_nan=False)]


class Params(BaseModel):
    """Every field has a value. `is_set` tells one that was given or chosen from a default.

    A learner sets the defaults that depend on the table with `with_defaults`.
    """

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)
    algorithm: ClassVar[Algorithm]

    criterion: CriterionName = Field(
        "gini",
        description="What a split lowers. For classes it is `gini` or `entropy` (also called "
        "`log_loss`). For numbers it is `squared_error`, `absolute_error` or `poisson`. The "
        "first of each is the default.",
    )
    max_depth: _Depth = Field(
        -1, description="The most splits between the root and a leaf. -1 is unlimited."
    )
    min_samples_split: TwoOrMore = Field(
        2, description="A node with fewer rows than this is not split."
    )
    min_samples_leaf: Count = Field(
        1, description="The fewest rows in a leaf, whatever their weight."
    )
    max_leaf_nodes: TwoOrMore | None = Field(
        None, description="The most leaves of a tree, which then grows its best splits first."
    )
    class_weight: Literal["balanced"] | dict[str, _Weight] | None = Field(
        None,
        description="A weight for each class, or `balanced` to make all classes weigh the same. "
        "A class that is not named has the weight 1.",
    )
    monotonic: dict[str, Annotated[int, Field(ge=-1, le=1)]] | None = Field(
        None,
        description="Constraints by column. With 1, the predicted number or the probability of "
        "`positive_class` can only rise with the column. With -1 it can only fall.",
    )
    date_parts: bool = Field(
        True, description="Whether a date's weekday, week, month and hour can be split on too."
    )
    max_features: FeatureCount = Field(
        1.0,
        description="How many columns each split draws to choose from: a count, a share, `sqrt` "
        "or `log2`. By default it takes them all.",
    )
    random_state: Annotated[int, Field(ge=0, lt=2**32)] = Field(
        0, description="The seed of all random draws. The same seed gives the same model."
    )

    @property
    def is_textbook(self) -> bool:
        """Whether the model follows from these values alone, with no choice and no rows drawn."""
        return False

    @property
    def holds_rows_out(self) -> bool:
        """Whether learning holds rows out anyway, and so is worth a score on such rows."""
        return True

    @property
    def undoes_oversampling(self) -> bool:
        """Whether a class that was copied more than the others is weighted back down."""
        return self.class_weight is None

    @property
    def limits_rows(self) -> bool:
        """Whether a node's size is limited by its number of rows."""
        return self.min_samples_split > 2 or self.min_samples_leaf > 1

    @property
    def named_columns(self) -> set[str]:
        """Those that a value speaks of, and that must therefore stay features."""
        return set(self.monotonic or {})

    @property
    def objective(self) -> Objective:
        return Objective.of(self.criterion, None)

    def is_set(self, name: str) -> bool:
        """Whether this field was given or chosen. A model reports only such fields."""
        return name in self.model_fields_set

    def changed(self, **values: object) -> Self:
        return self.model_copy(update=values)

    def with_defaults(self, *names: str, **values: object) -> Self:
        """Set each field that is still open: to its value here or, by name, to its default."""
        values |= {name: getattr(self, name) for name in names}
        return self.changed(
            **{name: values[name] for name in values.keys() - self.model_fields_set}
        )

    def check(self) -> None:
        """Refuse values that another algorithm could take, but not this one."""

    def check_task(self, task: Task) -> None:
        """Refuse values that are for the other task."""
        if self.task not in (None, task):
            raise BadInput(
                f"The criterion {self.criterion!r} is for {self.task}, not {task}.",
                field="hyperparameters.criterion",
            )
        if task == "regression" and self.class_weight is not None:
            raise BadInput(
                "class_weight is for classification, not regression.",
                field="hyperparameters.class_weight",
            )

    @property
    def task(self) -> Task | None:
        """The task that the criterion is for, once that is set."""
        return task_of(self.criterion if self.is_set("criterion") else None)

    def count_drawn_features(self, n_features: int) -> int:
        """`max_features` as a count of so many columns."""
        count = self.max_features
        if isinstance(count, str):
            count = int(math.sqrt(n_features) if count == "sqrt" else math.log2(n_features))
        elif isinstance(count, float):
            count = int(count * n_features)
        return min(max(count, 1), n_features)
