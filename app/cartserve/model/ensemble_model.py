"""What all models of many trees have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.model.model import Model
from cartserve.model.trees import Trees

Scale = Literal["value", "probability", "log_odds"]


@dataclass(frozen=True, eq=False)
class EnsembleModel(Model):
    members: Trees
    n_rows: int

    @property
    @abstractmethod
    def scale(self) -> Scale:
        """What the contributions add up to."""

    @abstractmethod
    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        """For one output of each row: the base value, and what each split feature adds."""

    @property
    def trees(self) -> Trees:
        return self.members

    @property
    def n_training_rows(self) -> int:
        return self.n_rows

    def cost_of(self, n_rows: int) -> int:
        """Compiled steps count for a tenth, as they are that much quicker."""
        return n_rows * (1 + self.size.depth) * len(self.members) // 10

    def prepare_to_predict(self) -> None:
        super().prepare_to_predict()
        self.contributions(np.zeros((1, len(self.used_features))), np.zeros(1, dtype=np.int64))

    def depends_on(self, matrix: Floats, column: int, by_parts: bool) -> Flags:
        is_asked = by_parts or self.used_columns[column] in self.used_split_features
        return np.full(len(matrix), is_asked)
