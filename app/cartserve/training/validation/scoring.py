"""The score that is stored with a model, from rows that neither grew it nor chose its size."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from cartserve.metrics.evaluation import baseline_answer, pooled, score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.answers import Answers
from cartserve.model.arrays import Floats, Ints
from cartserve.model.job import Examples, Plan
from cartserve.model.report import Score, ScoreMethod
from cartserve.training.growing.training_rows import TrainingRows
from cartserve.training.validation.folds import LARGE_TABLE, Fold, make_folds

_FEWEST_ROWS_TO_HOLD_OUT = 10


class Answering(Protocol):
    """What a learner makes."""

    def answer(self, matrix: Floats, rows: Ints) -> Answers: ...


class Scorer:
    """`examples` are the rows of `data` with their own weights. No score counts class weights."""

    def __init__(
        self, plan: Plan, examples: Examples, data: TrainingRows, test: Examples | None
    ) -> None:
        self._plan, self._examples, self._test = plan, examples, test
        self._all_rows = data.shuffled
        self.folds: list[Fold] = []
        if test is None and len(data) >= _FEWEST_ROWS_TO_HOLD_OUT:
            most = 1 if len(data) >= LARGE_TABLE else None
            self.folds = make_folds(data, self._all_rows, most=most)

    def baseline_answer(self, rows: Ints | None = None) -> float:
        """Of these training rows, or of all."""
        rows = self._all_rows if rows is None else rows
        regression = self._plan.table.classes is None
        return baseline_answer(
            self._examples.targets[rows], _weights(self._examples, rows), regression
        )

    def score(self, final: Answering, learn: Callable[[Ints], Answering]) -> Score:
        """`final` learned from all rows, and `learn` makes its like from some."""
        classes, examples = self._plan.table.classes, self._examples
        own_rows = _scored(final, examples, self._all_rows, self.baseline_answer())
        score = training_score = score_rows(own_rows, "training", classes)
        if self._test is not None:
            tested = _scored(final, self._test, np.arange(len(self._test)), self.baseline_answer())
            score = score_rows(tested, "test", self._plan.test_classes)
        elif self.folds:
            parts = [
                _scored(learn(fold.train), examples, fold.test, self.baseline_answer(fold.train))
                for fold in self.folds
            ]
            method: ScoreMethod = "cross_validation" if len(parts) > 1 else "holdout"
            score = score_rows(pooled(parts), method, classes)
        return score.model_copy(update={"training_score": training_score.score})


def _scored(learned: Answering, examples: Examples, rows: Ints, baseline: float) -> ScoredRows:
    answers = learned.answer(examples.features, rows)
    return ScoredRows.of(answers, examples.targets[rows], _weights(examples, rows), baseline)


def _weights(examples: Examples, rows: Ints) -> Floats | None:
    return None if examples.weights is None else examples.weights[rows]
