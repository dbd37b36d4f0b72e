"""The requests and responses for predictions and counterfactuals."""

from pydantic import BaseModel, Field

from cartserve.basics.labels import Label
from cartserve.data.options import ReadOptions
from cartserve.explain.contributions import EnsembleExplanation
from cartserve.explain.goals import Moves, RowSuggestions
from cartserve.explain.paths import Explanation
from cartserve.reports.warnings import ReportedWarning


class CounterfactualOptions(ReadOptions, Moves):
    wanted: Label = Field(description="The class to reach.")
    limit: int = Field(3, ge=1, le=100, description="The most suggestions for each row.")


class Counterfactuals(BaseModel):
    model_id: str
    wanted: Label
    results: list[RowSuggestions]
    warnings: list[ReportedWarning]


class Predictions(BaseModel):
    """Regression has no `classes` or `probabilities`. A flagged row has null in each list."""

    model_id: str
    predictions: list[Label | None]
    classes: list[Label] | None = None
    probabilities: list[list[float] | None] | None = None
    intervals: list[list[float] | None] | None = None
    quantiles: list[list[float] | None] | None = Field(
        None, description="For each row, in the order in which they were asked for."
    )
    warnings: list[ReportedWarning]
    explanations: list[Explanation | EnsembleExplanation | None] | None = None
