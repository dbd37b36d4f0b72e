"""The responses for drift and partial dependence."""

from datetime import date

from pydantic import BaseModel, Field

from cartserve.audit.drift import Drift
from cartserve.explain.partial_dependence import PartialDependence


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
