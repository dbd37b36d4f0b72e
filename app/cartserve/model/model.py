"""A trained model: a tree, and all that is needed to read rows for it and to explain it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from cartserve.model.arrays import Floats, Ints
from cartserve.model.hyperparameters import Hyperparameters, Task
from cartserve.model.report import CurvePoint, Notice, Score
from cartserve.model.schema import Feature, Frozen, Label, numbers_among
from cartserve.model.tree import Tree


class Schema(Frozen):
    """The table that a model learns from."""

    task: Task
    target: Feature
    classes: list[Label] | None = None
    features: list[Feature] = Field(min_length=1)
    input_columns: list[str]
    """Every column but the target, in order, with those that were left out."""
    weight: str | None = None
    missing_values: list[Label] | None = None

    @cached_property
    def label_type(self) -> type:
        """The one type that holds every prediction, for formats that cannot mix types."""
        labels = self.classes or [0.0]
        kinds = set(map(type, labels))
        if kinds == {int}:
            return int if all(abs(int(label)) < 2**63 for label in labels) else str
        return bool if kinds == {bool} else float if kinds <= {int, float} else str

    @cached_property
    def sentinels(self) -> tuple[float, ...]:
        """The numbers that stand for missing."""
        return numbers_among(self.missing_values or [])


class Outcome(Frozen):
    """What training did and found."""

    hyperparameters: Hyperparameters
    score: Score
    pruning_curve: list[CurvePoint] | None = None
    warnings: list[Notice]
    guess: float
    """The baseline's answer: the mean target, or the index of the commonest class."""
    training_seconds: float


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    outcome: Outcome
    tree: Tree
    shown_threshold: Floats
    """By node: a short threshold that parts the training rows just as the exact one does."""

    @cached_property
    def used_features(self) -> list[Feature]:
        return [self.schema.features[index] for index in self.tree.used_features]

    def leaves_of(self, matrix: Floats) -> Ints:
        """`matrix` has a column for each of `used_features`."""
        return self.tree.leaves_of(matrix, self._column_of)

    def predictions(self, nodes: Ints) -> list[Label]:
        values = self.tree.values
        if self.schema.classes is None:
            return list(values.numbers[nodes].tolist())
        return list(self._labels[values.best[nodes]].tolist())

    def prediction(self, node: int) -> Label:
        values, classes = self.tree.values, self.schema.classes
        return float(values.numbers[node]) if classes is None else classes[values.best[node]]

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array(self.schema.classes, dtype=object)

    @cached_property
    def _column_of(self) -> Ints:
        columns = np.zeros(len(self.schema.features), dtype=np.int64)
        columns[self.tree.used_features] = np.arange(len(self.used_features))
        return columns
