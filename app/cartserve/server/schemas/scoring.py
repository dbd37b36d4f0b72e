"""The requests and responses for scores, drift and comparisons."""

from datetime import date

from pydantic import BaseModel, Field

from cartserve.audit.drift import Drift
from cartserve.audit.groups import Grouping
from cartserve.data.options import ReadOptions
from cartserve.explain.partial_dependence import PartialDependence


class ScoreOptions(ReadOptions, Grouping):
    target: str | None = Field(None, description="The label column, if it has another name here.")


class ComparisonOptions(ScoreOptions):
    limit: int = Field(1000, ge=0, le=1_000_000, description="The most changed rows to list.")


class ModelDrift(Drift):
    model_id: str


class ServedDay(BaseModel):
    day: date = Field(description="In UTC.")
    rows: int


class ServedDrift(ModelDrift):
    """No cell is kept, so `new_levels` are empty. `new_share` still counts them."""

    days: list[ServedDay] = Field(description="Those on which it answered, oldest first.")


class ModelDependence(PartialDependence):
    """`predictions` has a number, or a probability of `class`, for each of `values`."""

    model_id: str
