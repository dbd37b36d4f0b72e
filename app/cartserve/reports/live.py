"""How a model's answers turned out."""

from pydantic import BaseModel, Field

from cartserve.reports.comparison import Measure
from cartserve.reports.score import Interval, ModelScore
from cartserve.reports.warnings import ReportedWarning


class Change(BaseModel):
    """One figure of the live score, beside that of the stored score."""

    metric: Measure
    stored: float
    live: float
    interval: Interval = Field(description="The 95% interval of `live` less `stored`.")
    worse: bool


class Turnout(BaseModel):
    served: int = Field(description="The keys that were answered.")
    matched: int = Field(description="Those of them that have an outcome.")
    matched_share: float | None
    score: ModelScore | None = Field(description="On the matched rows, if there are any.")
    worse: bool = Field(description="Whether any of `changes` is worse by more than luck.")
    changes: list[Change]


class Period(Turnout):
    period: str = Field(description="The month of the answers, in UTC, such as 2025-06.")


class LiveScore(Turnout):
    model_id: str
    stored: ModelScore = Field(description="The score from training.")
    periods: list[Period] = Field(description="Oldest first.")
    warnings: list[ReportedWarning]
