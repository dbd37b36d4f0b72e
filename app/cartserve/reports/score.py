"""How well a model predicts some rows."""

from typing import Annotated, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from cartserve.basics.frozen import Frozen, is_unset
from cartserve.basics.labels import Label
from cartserve.reports.warnings import ReportedWarning

ScoreMethod = Literal["test", "cross_validation", "holdout", "out_of_bag", "training"]
SplitKind = Literal["random", "group", "time"]
Interval = Annotated[list[float], Field(min_length=2, max_length=2, description="95% interval.")]


class ClassScore(Frozen):
    label: Label
    precision: float
    recall: float
    f1: float
    support: float


class ThresholdScore(Frozen):
    """What comes of predicting `positive_class` from this probability on."""

    threshold: float
    precision: float
    recall: float
    flagged: float = Field(description="The share of rows that get that answer.")
    cost: float | None = None


class CalibrationBin(Frozen):
    """The rows whose probability is from `low` up to `high`."""

    low: float
    high: float
    rows: int
    predicted: float = Field(description="Their mean probability.")
    observed: float = Field(description="The share of them that are of that class.")


class AnswerBin(Frozen):
    """In regression: some rows with similar predictions."""

    rows: int
    predicted: float = Field(description="Their mean answer.")
    actual: float = Field(description="Their mean target.")
    deviation: float = Field(description="The standard deviation of their errors.")


class OfGroup(Frozen):
    value: Label | None = Field(None, description="Of the column `by`. Null is missing.")
    rows: int

    @model_serializer(mode="wrap")
    def _keep_null_value(self, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Even where nulls are left out. A return type would replace the fields in OpenAPI."""
        return {"value": self.value} | write(self)


class GroupScore(OfGroup):
    score: float
    interval: Interval
    baseline: float
    roc_auc: float | None = None
    cost: float | None = None
    mae: float | None = None
    answers: dict[str, float] | None = Field(None, description="The share of each answer.")
    actual: dict[str, float] | None = Field(None, description="The share of each true class.")
    mean_answer: float | None = None
    mean_actual: float | None = None
    flagged: float | None = Field(None, description="The share that gets `positive_class`.")
    flagged_interval: Interval | None = None
    flagged_ratio: float | None = Field(None, description="To that of the `reference` group.")
    flagged_ratio_interval: Interval | None = None
    unflagged_ratio: float | None = Field(None, description="The same for the other answer.")
    unflagged_ratio_interval: Interval | None = None
    false_positive_rate: float | None = Field(
        None, description="The share of the truly negative rows that is flagged."
    )
    false_positive_rate_interval: Interval | None = None
    false_negative_rate: float | None = Field(
        None, description="The share of the truly positive rows that is not flagged."
    )
    false_negative_rate_interval: Interval | None = None


class Check(Frozen):
    """The score under one way to hold rows out."""

    split: SplitKind
    column: str | None = Field(
        None, description="Null for random folds, for copies, and for the order of the rows."
    )
    score: float
    interval: Interval
    roc_auc: float | None = Field(None, exclude_if=is_unset)
    measured_with: Literal["model", "quick_tree"] = Field(
        "model", description="A quick tree's score can be compared only with another quick tree's."
    )
    harder: bool = Field(
        False, description="A test found this split clearly harder than random folds."
    )
    chosen: bool = Field(False, description="The model's score is this one.")

    @model_serializer(mode="wrap")
    def _keep_null_column(self, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Even where nulls are left out. A return type would replace the fields in OpenAPI."""
        return {"split": self.split, "column": self.column} | write(self)


class Score(Frozen):
    """Fields of the other task are left out, as is a figure that the rows do not define."""

    method: ScoreMethod
    split: SplitKind | None = Field(None, description="How training held rows out.")
    split_reason: str | None = Field(None, description="What the score holds for, in words.")
    checks: list[Check] | None = Field(
        None, description="Each split that was tried, with random folds first.", exclude_if=is_unset
    )
    rows: int
    metric: Literal["accuracy", "r2"]
    score: float
    interval: Interval
    baseline: float = Field(description="The score of the training rows' majority class or mean.")
    training_score: float | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    roc_auc: float | None = None
    roc_auc_interval: list[float] | None = Field(None, min_length=2, max_length=2)
    log_loss: float | None = None
    classes: list[Label] | None = None
    confusion_matrix: list[list[int | float]] | None = Field(
        None, description="A row per true class, a column per predicted class."
    )
    per_class: list[ClassScore] | None = None
    cost: float | None = Field(None, description="The mean for a row, under the model's `costs`.")
    baseline_cost: float | None = Field(None, description="That of the best constant answer.")
    positive_class: Label | None = None
    average_precision: float | None = None
    thresholds: list[ThresholdScore] | None = None
    calibration: list[CalibrationBin] | None = Field(
        None, description="Of `positive_class` or, among more classes, of each row's likeliest."
    )
    r2: float | None = None
    d2: float | None = Field(
        None,
        description="The share of the model's own loss that it explains, unless that is R².",
        exclude_if=is_unset,
    )
    d2_interval: list[float] | None = Field(None, min_length=2, max_length=2, exclude_if=is_unset)
    d2_baseline: float | None = Field(
        None, description="The `d2` of always giving one answer.", exclude_if=is_unset
    )
    rmse: float | None = None
    mae: float | None = None
    coverage: float | None = Field(
        None,
        description="On a table that was sent: the share of rows within their 90% interval.",
        exclude_if=is_unset,
    )
    answer_bins: list[AnswerBin] | None = Field(
        None, description="Predicted against actual, from low to high.", exclude_if=is_unset
    )
    groups: list[GroupScore] | None = Field(
        None, description="With `by`: bands from low to high, and otherwise the largest first."
    )
    reference: Label | None = Field(
        None, description="The `value` of the group that ratios are to.", exclude_if=is_unset
    )
    warnings: list[ReportedWarning] = []

    @property
    def chosen_check(self) -> Check | None:
        """The one of `checks` that gives the score."""
        return next((each for each in self.checks or [] if each.chosen), None)


class ModelScore(Score):
    model_id: str
