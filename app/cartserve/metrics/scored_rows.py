"""A model's predictions beside the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.predictions import Predictions

_PERIODS = 10
"""Errors go together within a stretch of time, so an interval counts so many stretches."""


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Every array has the shape (n_rows,). Targets are numbers or class indexes."""

    predictions: Predictions
    targets: Floats
    weights: Floats
    baselines: Floats
    """What each row would be given without a model."""
    repeats: Floats
    """How many like rows each one stands for. They share its weight."""
    groups: Ints | None = None
    """Codes, equal for rows that count as one in an interval."""
    periods: Ints | None = None
    """Codes for stretches of time, within which errors may go together."""
    windows: Ints | None = None
    """Codes for the later windows that were forecast. R² takes each about its own mean."""
    fold_starts: Ints | None = None
    """Where the rows of each fold start, and then their number, if several models predicted."""

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        targets: Floats,
        weights: Floats | None,
        baseline_prediction: float,
    ) -> "ScoredRows":
        ones = np.ones(len(targets))
        weights = ones if weights is None else weights
        return cls(predictions, targets, weights, ones * baseline_prediction, ones)

    def take(self, rows: Ints) -> "ScoredRows":
        """Of independent rows."""
        arrays = (self.targets, self.weights, self.baselines, self.repeats)
        targets, weights, baselines, repeats = (array[rows] for array in arrays)
        return ScoredRows(self.predictions[rows], targets, weights, baselines, repeats)

    @property
    def count(self) -> int:
        return round(float(self.repeats.sum()))

    @cached_property
    def effective_count(self) -> float:
        """The number of equal, independent rows that these are worth."""
        return 1 / self._sum_of_squares(self.weights / self.weights.sum())

    def variance_of_sum(self, terms: Floats) -> float:
        """Of a sum with a term for each row, where the terms have a mean of 0."""
        by_period = (
            0.0 if self.periods is None else np.square(np.bincount(self.periods, terms)).sum()
        )
        return max(self._sum_of_squares(terms), float(by_period))

    def _sum_of_squares(self, terms: Floats) -> float:
        if self.groups is not None:
            return float(np.square(np.bincount(self.groups, terms)).sum())
        return float((np.square(terms) / self.repeats).sum())


def periods_of(times: Floats) -> Ints:
    """Give the codes of stretches of time that have about as many rows."""
    edges = np.quantile(times, np.arange(1, _PERIODS) / _PERIODS, method="lower")
    return edges.searchsorted(times)
