"""Predictions for some labelled rows, and what a learner must make to give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.sparse import Matrix
from cartserve.datasets.dataset import Examples
from cartserve.model.compiled_ensemble import Swapped
from cartserve.model.predictions import Predictions
from cartserve.reports.score import ScoreMethod
from cartserve.training.evaluation.folds import Fold, FoldMaker


class Fitted(Protocol):
    """What a learner makes of some rows. It takes a matrix with every split feature."""

    @property
    def n_trees(self) -> int: ...

    def predict_swapped(self, matrix: Matrix, rows: Ints, others: Ints, columns: Ints) -> Swapped:
        """Predict each row as it is, and with each column in turn taken from one of `others`."""

    def predict(self, matrix: Matrix, rows: Ints) -> Predictions: ...

    def residual_scales(
        self, matrix: Matrix, rows: Ints, predictions: Predictions
    ) -> Floats | None:
        """The usual size of each prediction's error, or None if the trees cannot tell."""


@dataclass(frozen=True, eq=False)
class PredictedRows:
    """Some `rows` of the `examples`, with the predictions that `fitted` gives them."""

    fitted: Fitted
    examples: Examples
    rows: Ints
    training_rows: Ints | None = None
    """The rows that `fitted` learned from, unless those are all the training rows."""

    @cached_property
    def predictions(self) -> Predictions:
        return self.fitted.predict(self.examples.features, self.rows)

    @property
    def weights(self) -> Floats:
        weights = self.examples.weights
        return np.ones(len(self.rows)) if weights is None else weights[self.rows]

    def first(self, n_rows: int) -> Self:
        """Keep no more than so many of the rows."""
        return self if len(self.rows) <= n_rows else replace(self, rows=self.rows[:n_rows])

    def residuals(self) -> Floats:
        return self.examples.targets[self.rows] - self.predictions.numbers()

    def squared_errors(self) -> Floats:
        """Of each row's number, or summed over its probabilities."""
        predictions, targets = self.predictions, self.examples.targets[self.rows]
        options = predictions.options
        if options.n_outputs == 1:
            return np.square(self.residuals())
        squares = np.add.reduceat(np.square(options.numbers), options.starts[:-1])
        of_truth = predictions.probability_of(targets.astype(np.int64))
        errors: Floats = np.maximum(squares[predictions.chosen] - 2 * of_truth + 1, 0)
        return errors

    def residual_scales(self) -> Floats | None:
        return self.fitted.residual_scales(self.examples.features, self.rows, self.predictions)


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """Predictions for rows that the predicting trees did not learn from, with a part per fold."""

    method: ScoreMethod
    parts: list[PredictedRows]

    def mean_squared_error(self) -> float:
        errors = np.concatenate([part.squared_errors() for part in self.parts])
        weights = np.concatenate([part.weights for part in self.parts])
        return float(np.average(errors, weights=weights / weights.max()))

    @classmethod
    def by_folds(
        cls, fitted: Sequence[Fitted], folds: list[Fold], fold_maker: FoldMaker, examples: Examples
    ) -> Self:
        """Have each fold's held-out rows predicted by what was fitted to its other rows."""
        parts = [
            PredictedRows(each, examples, fold.test, fold.train)
            for each, fold in zip(fitted, folds, strict=True)
        ]
        is_one_split = fold_maker.kind == "time" or len(folds) == 1
        return cls("holdout" if is_one_split else "cross_validation", parts)
