"""The score that is stored with a model, from rows that neither grew it nor chose its size."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.labels import Label
from cartserve.jobs.dataset import Examples
from cartserve.metrics.evaluation import baseline_prediction, pooled, score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.reports.score import Score, ScoreMethod
from cartserve.training.evaluation.folds import Fold, FoldMaker

FEWEST_ROWS_TO_HOLD_OUT = 10
_PERIODS = 10


class Predicting(Protocol):
    """What a learner makes."""

    def predict(self, matrix: Floats, rows: Ints) -> Predictions: ...


class Scorer:
    """`examples` are the splitter's rows, with the weights that count in a score."""

    def __init__(
        self,
        examples: Examples,
        classes: list[Label] | None,
        fold_maker: FoldMaker,
        rule: DecisionRule | None = None,
    ) -> None:
        self._examples, self._classes, self._fold_maker = examples, classes, fold_maker
        self._rule = rule

    @cached_property
    def folds(self) -> list[Fold]:
        can_hold_out = len(self._examples) >= FEWEST_ROWS_TO_HOLD_OUT
        return self._fold_maker.scoring_folds() if can_hold_out else []

    def baseline_prediction(self, rows: Ints | None = None) -> float:
        """Of these training rows, or of all."""
        rows = self._fold_maker.all_rows if rows is None else rows
        targets, weights = self._examples.targets, self._examples.weights
        regression = self._classes is None
        return baseline_prediction(
            targets[rows], None if weights is None else weights[rows], regression
        )

    def on_rows(self, predictions: Predictions, rows: Ints, method: ScoreMethod) -> Score:
        """Some of the training rows, or all."""
        scored = _scored(predictions, self._examples, rows, self.baseline_prediction())
        return score_rows(self._with_groups(scored, rows), method, self._classes, self._rule)

    def on_test_table(
        self, predictions: Predictions, test: Examples, classes: list[Label] | None
    ) -> Score:
        scored = _scored(predictions, test, np.arange(len(test)), self.baseline_prediction())
        return score_rows(scored, "test", classes, self._rule)

    def on_folds(self, predictions: Iterable[Predictions]) -> Score:
        """For each of the `folds`: how the final model's like, from its rows, answers the rest."""
        parts = [
            _scored(each, self._examples, fold.test, self.baseline_prediction(fold.train))
            for each, fold in zip(predictions, self.folds, strict=True)
        ]
        rows, times = np.concatenate([fold.test for fold in self.folds]), self._fold_maker.times
        scored = self._with_groups(pooled(parts), rows)
        if times is not None:
            edges = np.quantile(times[rows], np.arange(1, _PERIODS) / _PERIODS, method="lower")
            scored = replace(scored, periods=edges.searchsorted(times[rows]))
        method: ScoreMethod = (
            "holdout" if times is not None or len(parts) == 1 else "cross_validation"
        )
        return score_rows(scored, method, self._classes, self._rule)

    def _with_groups(self, scored: ScoredRows, rows: Ints) -> ScoredRows:
        groups = self._fold_maker.groups
        return scored if groups is None else replace(scored, groups=groups[rows])


def _scored(
    predictions: Predictions, examples: Examples, rows: Ints, baseline: float
) -> ScoredRows:
    weights = None if examples.weights is None else examples.weights[rows]
    scored = ScoredRows.of(predictions, examples.targets[rows], weights, baseline)
    return scored if examples.repeats is None else replace(scored, repeats=examples.repeats[rows])
