"""The requests and responses for scores, drift and comparisons."""

from datetime import date

from pydantic import BaseModel, Field

from cartserve.audit.drift import Drift
from cartserve.audit.groups import Grouping
from cartserve.basics.labels import Label
from cartserve.data.options import ReadOptions
from cartserve.explain.partial_dependence import PartialDependence
from cartserve.reports.score import OfGroup, Score
from cartserve.reports.warnings import ReportedWarning


class ScoreOptions(ReadOptions, Grouping):
    target: str | None = Field(None, description="The label column, if it has another name here.")


class ComparisonOptions(ScoreOptions):
    limit: int = Field(1000, ge=0, le=1_000_000, description="The most changed rows to list.")


class ModelScore(Score):
    model_id: str


class ChangedRow(BaseModel):
    row: int = Field(description="Its place among the data rows, counted from 0.")
    row_number: int = Field(description="As in an error. In a file, what a spreadsheet shows.")
    before: Label
    after: Label


class ModelDrift(Drift):
    model_id: str


class ServedDay(BaseModel):
    day: date = Field(description="In UTC.")
    rows: int


class ServedDrift(ModelDrift):
    """No cell is kept, so `new_levels` are empty. `new_share` still counts them."""

    days: list[ServedDay] = Field(description="Those on which it answered, oldest first.")


class ComparedGroup(OfGroup):
    changed: int
    answers: list[dict[str, float]] | None = Field(
        None, description="For each model, its answers' shares."
    )


class Comparison(BaseModel):
    """`before` is the first model in the path, and `after` the second."""

    model_ids: list[str]
    rows: int
    scores: list[ModelScore] | None = Field(None, description="Only if the table has labels.")
    changed: int
    changes: list[ChangedRow]
    groups: list[ComparedGroup] | None = None
    warnings: list[ReportedWarning]


class ModelDependence(PartialDependence):
    """`predictions` has a number, or a probability of `class`, for each of `values`."""

    model_id: str
