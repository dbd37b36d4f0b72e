"""A model's life in the service: its releases, and how its answers turned out."""

from pydantic import BaseModel, Field

from cartserve.reports.comparison import Measure
from cartserve.reports.score import ModelScore
from cartserve.reports.warnings import ReportedWarning


class ScoreChange(BaseModel):
    """One figure of the live score, beside that of the stored score."""

    metric: Measure
    stored: float
    live: float
    interval: list[float] = Field(description="The 99% interval of `live` less `stored`.")
    worse: bool


class Turnout(BaseModel):
    served: int = Field(description="The keys that were answered.")
    matched: int = Field(description="Those of them that have an outcome.")
    matched_share: float | None
    score: ModelScore | None = Field(description="On the matched rows, if there are any.")
    worse: bool = Field(description="Whether any of `changes` is worse by more than luck.")
    changes: list[ScoreChange]


class Period(Turnout):
    period: str = Field(description="The month of the answers, in UTC, such as 2025-06.")


class LiveScore(Turnout):
    model_id: str
    stored: ModelScore = Field(description="The score from training.")
    periods: list[Period] = Field(description="Oldest first.")
    warnings: list[ReportedWarning]


class Release(BaseModel):
    """A time for which an alias pointed at a model."""

    alias: str
    since: str
    until: str | None
    is_rollback: bool
    comment: str | None
    closing_comment: str | None
    """That of the move to another model."""


class ServiceRecord(BaseModel):
    """What the service knows of a model, beyond the model itself."""

    model_id: str
    name: str
    created_at: str
    source_sha256: str | None
    releases: list[Release]
    live: LiveScore
