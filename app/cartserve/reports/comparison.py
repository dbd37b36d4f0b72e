"""Two models on one table."""

from typing import Literal

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from cartserve.basics.labels import Label
from cartserve.reports.score import Interval, ModelScore, OfGroup
from cartserve.reports.warnings import ReportedWarning

Measure = Literal["cost", "roc_auc", "accuracy", "log_loss", "r2", "d2", "mae"]
"""A field of a score."""
LOSSES = ("cost", "log_loss", "mae")
"""The measures in which less is better."""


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


class Difference(BaseModel):
    """The second model's figure less the first's, on the same rows."""

    metric: Measure
    value: float
    interval: Interval
    better: str | None = Field(description="A model's id, or null if it is too close to call.")

    @model_serializer(mode="wrap")
    def _keep_null_verdict(self, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Even where nulls are left out. A return type would replace the fields in OpenAPI."""
        return write(self) | {"better": self.better}


class Comparison(BaseModel):
    """`before` is the first model in the path, and `after` the second."""

    model_ids: list[str]
    rows: int
    scores: list[ModelScore] | None = Field(None, description="Only if the table has labels.")
    difference: Difference | None = Field(None, description="Only if the table has labels.")
    changed: int
    changes: list[ChangedRow]
    groups: list[ComparedGroup] | None = None
    warnings: list[ReportedWarning]
