"""A stored model, ready to answer."""

from dataclasses import dataclass
from io import BytesIO
from typing import Self

from cartserve.data.limits import Limits
from cartserve.model.model import Model
from cartserve.model.stored import read_model
from cartserve.predictor import Predictor

_MEMORY_PER_STORED_BYTE = 4
"""Allows for the lookup tables that a model builds as it answers."""


@dataclass(frozen=True, eq=False)
class LoadedModel:
    id: str
    model: Model
    predictor: Predictor
    stored: bytes
    """For a task process, which then needs no database."""

    @classmethod
    def read(cls, model_id: str, stored: bytes, limits: Limits) -> Self:
        model = read_model(BytesIO(stored))
        model.prepare_to_predict()
        return cls(model_id, model, Predictor(model, limits), stored)

    @property
    def n_bytes(self) -> int:
        return len(self.stored) * _MEMORY_PER_STORED_BYTE
