"""What `fit` or `load` leaves in an estimator."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from cartserve.data.limits import NO_LIMITS
from cartserve.data.options import ReadOptions
from cartserve.exports.reading import About
from cartserve.model.model import Model
from cartserve.predictor import Predictor
from cartserve.training.train import Training


@dataclass(frozen=True, eq=False)
class FittedState:
    source: Model | Training
    """A textbook tree's model is made on first use."""
    has_names: bool
    """Whether the training table named its columns."""
    classes: NDArray[Any] | None
    """The model's classes, as the caller's own objects."""
    about: About
    """How the caller said that the table is to be read."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def column_names(self) -> list[str]:
        return self.source.schema.input_columns

    @cached_property
    def options(self) -> ReadOptions:
        """Those that hold for a later table too, and that the model does not keep by itself."""
        return ReadOptions(decimal=self.about.decimal, date_order=self.about.date_order)

    @cached_property
    def predictor(self) -> Predictor:
        source = self.source
        return Predictor(source.model() if isinstance(source, Training) else source, NO_LIMITS)
