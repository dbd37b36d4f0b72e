"""A model's answers beside the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Every array has the shape (n_rows,). Targets are numbers or class indexes."""

    answers: Answers
    targets: Floats
    weights: Floats
    baseline_answers: Floats
    """What each row would be given without a model."""
    repeats: Floats
    """How many like rows each one stands for. They share its weight."""

    @classmethod
    def of(
        cls, answers: Answers, targets: Floats, weights: Floats | None, baseline_answer: float
    ) -> "ScoredRows":
        ones = np.ones(len(targets))
        weights = ones if weights is None else weights
        return cls(answers, targets, weights, ones * baseline_answer, ones)

    @property
    def count(self) -> int:
        return round(float(self.repeats.sum()))

    @cached_property
    def effective_count(self) -> float:
        """The number of equal, independent rows that these are worth."""
        return 1 / self.variance_of_sum(self.weights / self.weights.sum())

    def variance_of_sum(self, terms: Floats) -> float:
        """Of a sum with a term for each row, where the terms have a mean of 0."""
        return float((np.square(terms) / self.repeats).sum())
