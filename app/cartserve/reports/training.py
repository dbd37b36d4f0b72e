"""What training did and found."""

from pydantic import Field

from cartserve.basics.frozen import Frozen, is_unset
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.findings import Finding
from cartserve.reports.intervals import Errors
from cartserve.reports.profile import Profile
from cartserve.reports.score import Score
from cartserve.reports.warnings import ReportedWarning


class CurvePoint(Frozen):
    """One level of pruning, with its mean loss over the folds."""

    leaves: int = Field(ge=1)
    ccp_alpha: float = Field(description="It is 0 where the size is counted in leaves.")
    loss: float
    score: float | None = Field(
        None, description="The accuracy or R² on those folds.", exclude_if=is_unset
    )
    cost: float | None = Field(
        None, description="The mean for a row, under the model's `costs`.", exclude_if=is_unset
    )
    chosen: bool


class LearningPoint(Frozen):
    """The mean loss after so many rounds of boosting, or a forest's trees."""

    rounds: int = Field(ge=1)
    loss: float | None = Field(description="On held-out rows, if there were any.")
    training_loss: float
    chosen: bool


class HeldOutImportance(Frozen):
    """The rise in held-out loss when a column is shuffled, as a share of the baseline's loss."""

    share: float
    interval: list[float] = Field(min_length=2, max_length=2)


class TreeSize(Frozen):
    depth: int
    leaves: int
    nodes: int


class TrainingReport(Frozen):
    """What training did and found."""

    hyperparameters: Hyperparameters
    score: Score
    pruning_curve: list[CurvePoint] | None = None
    learning_curve: list[LearningPoint] | None = Field(None, exclude_if=is_unset)
    warnings: list[ReportedWarning]
    findings: list[Finding] = Field(default_factory=list)
    """How its table was read. A model of format 5 or earlier has none."""
    guess: float
    """The baseline's prediction: the mean target, or the index of the commonest class."""
    training_seconds: float
    profile: Profile | None = None
    errors: Errors | None = None
    """A model of an earlier format has neither of these two."""
    held_out_importances: list[HeldOutImportance] | None = Field(None, exclude_if=is_unset)
    """For each feature, if the score is on rows that were held out."""
    importance_note: str | None = Field(None, exclude_if=is_unset)
    """Which rows those are measured on, where the table has several uses."""
