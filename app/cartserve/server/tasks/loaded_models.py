"""A stored model, ready to answer."""

from dataclasses import dataclass

from cartserve.model.model import Model
from cartserve.predictor import Predictor


@dataclass(frozen=True, eq=False)
class LoadedModel:
    id: str
    model: Model
    predictor: Predictor
    n_bytes: int
