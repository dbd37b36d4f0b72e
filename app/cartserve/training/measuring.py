"""The score and the prediction intervals that are stored with a model of any algorithm."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Schema
from cartserve.reports.intervals import Errors
from cartserve.reports.score import Score
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows
from cartserve.training.evaluation.intervals import measure_errors
from cartserve.training.evaluation.scoring import baseline_of, score_parts, scored_rows
from cartserve.training.learner import Learner


@dataclass(frozen=True, eq=False)
class Evaluation:
    score: Score
    baseline: float
    """The mean target, or the index of the commonest class."""
    errors: Errors | None = None

    @classmethod
    def of_summary(cls, rows: ScoredRows, schema: Schema, rule: DecisionRule | None) -> Self:
        """Score a summary of the training rows, which cannot tell the mean absolute error."""
        score = score_rows(rows, "training", schema.classes, rule)
        score = score.model_copy(update={"mae": None, "training_score": score.score})
        return cls(score, float(rows.baselines[0]))


def predict_unseen_rows(learner: Learner[Any, Any]) -> HeldOutPredictions | None:
    """Predict the test table or, without one, held-out rows. None if there are neither."""
    if (test := learner.dataset.test) is not None:
        part = PredictedRows(learner.final, test, np.arange(len(test)))
        return HeldOutPredictions("test", [part])
    return learner.predict_held_out(learner.fold_maker) if learner.scoring_folds else None


def evaluate(learner: Learner[Any, Any], unseen: HeldOutPredictions | None) -> Evaluation:
    """Score the unseen rows or, without any, the training rows."""
    dataset, fold_maker, schema = learner.dataset, learner.fold_maker, learner.dataset.schema
    baseline = baseline_of(dataset.training, fold_maker.all_rows, schema)
    on_training_rows = score_parts([learner.on_training_rows], "training", fold_maker, schema)
    if unseen is None:
        score = on_training_rows
    elif unseen.method == "test":
        rows = scored_rows(unseen.parts[0], baseline)
        score = score_rows(rows, "test", dataset.test_classes, fold_maker.data.rule)
    else:
        score = score_parts(unseen.parts, unseen.method, fold_maker, schema)
    score = score.model_copy(update={"training_score": on_training_rows.score})
    if unseen is None or schema.classes is not None:
        return Evaluation(score, baseline)
    within_period = None
    if fold_maker.kind == "time" and unseen.method != "test":
        within_period = learner.predict_held_out(replace(fold_maker, times=None))
    errors = measure_errors(unseen, within_period, dataset.training, fold_maker)
    return Evaluation(score, baseline, errors)
