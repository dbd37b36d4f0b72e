"""Two models on one table."""

from pydantic import BaseModel, Field

from cartserve.basics.labels import Label
from cartserve.reports.score import ModelScore, OfGroup
from cartserve.reports.warnings import ReportedWarning


class ChangedRow(BaseModel):
    row: int = Field(description="Its place among the data rows, counted from 0.")
    row_number: int = Field(description="As in an error. In a file, what a spreadsheet shows.")
    before: Label
    after: Label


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
