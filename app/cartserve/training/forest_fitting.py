"""A learned forest with its score, and all else that makes a model of it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cartserve.model.forest_model import ForestModel
from cartserve.model.hyperparameters import Hyperparameters
from cartserve.model.job import Examples
from cartserve.model.profile import Bins
from cartserve.model.report import Notice, Score
from cartserve.model.schema import Label, Schema
from cartserve.model.trees import Trees
from cartserve.training.description import Description, diagnosed
from cartserve.training.learners.forest import ForestLearner, LearnedForest
from cartserve.training.preparation import Prepared, Setup, prepare_rows
from cartserve.training.profiles import answer_bins
from cartserve.training.spreads import Trial, measure_errors, trials_on
from cartserve.training.validation.folds import Splitter
from cartserve.training.validation.scoring import Scorer

_ENOUGH_ROWS = 20_000
"""For the score on the training rows, the bins of the answers, and the errors of intervals."""


@dataclass(frozen=True, eq=False)
class ForestFit:
    trees: Trees
    n_rows: int
    score: Score
    guess: float
    answers: Bins
    description: Description

    def as_own_model(self, schema: Schema, notices: list[Notice]) -> ForestModel:
        about = self.description
        outcome = about.outcome(schema, notices, self.score, self.guess, self.answers)
        return diagnosed(ForestModel(about.completed(schema), outcome, self.trees, self.n_rows))


def fit_forest(
    examples: Examples,
    setup: Setup,
    asked: Hyperparameters,
    test: tuple[Examples, list[Label] | None] | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    most_bytes: float = math.inf,
) -> ForestFit:
    """`test` is a table to score on, with its classes. `on_progress` hears shares of the whole."""
    started = time.perf_counter()
    # Counts are expanded and oversampling is undone, as for the default tree.
    prepared = prepare_rows(examples, setup, asked.changed(pruning="auto"))
    splitter, examples = prepared.splitter, prepared.examples
    scorer = Scorer(examples, setup.classes, splitter, setup.rule)
    folds = scorer.folds if test is None and splitter.kind != "random" else []
    learner = ForestLearner(
        splitter,
        examples.features,
        prepared.asked,
        lambda share: on_progress(share / (1 + len(folds))),
        most_bytes,
    )
    learned = learner.learn()
    some_rows = splitter.all_rows[:_ENOUGH_ROWS]
    score = on_own_rows = scorer.on_rows(learned, some_rows, "training")
    unseen, unseen_rows = learned.out_of_bag(splitter.all_rows)

    trials = trials_on(folds, learner.learn, examples)
    if test is not None:
        trials = [Trial(learned, test[0], np.arange(len(test[0])))]
        score = scorer.on_test_table(learned, *test)
    elif trials:
        score = scorer.on_folds(trial.learned for trial in trials)
    elif scorer.folds and len(unseen_rows):
        trials = [Trial(unseen, examples, unseen_rows[:_ENOUGH_ROWS])]
        score = scorer.on_rows(unseen, unseen_rows, "out_of_bag")

    # Trees answer their own rows too well, so new rows are compared with answers out of bag.
    answering, rows = (
        (unseen, unseen_rows[:_ENOUGH_ROWS]) if len(unseen_rows) else (learned, some_rows)
    )
    answers = answer_bins(answering.answer(examples.features, rows), np.ones_like(rows), setup.rule)
    errors = measure_errors(
        prepared, trials, lambda other: _trials_by(other, learned, learner, prepared)
    )
    return ForestFit(
        trees=learned.forest.trees,
        n_rows=len(examples) if examples.repeats is None else round(float(examples.repeats.sum())),
        score=score.model_copy(update={"training_score": on_own_rows.score}),
        guess=scorer.baseline_answer(),
        answers=answers,
        description=Description.of(prepared, learned.settings, errors, started),
    )


def _trials_by(
    splitter: Splitter, learned: LearnedForest, learner: ForestLearner, prepared: Prepared
) -> list[Trial]:
    unseen, rows = learned.out_of_bag(splitter.all_rows)
    if splitter.kind == "random" and len(rows):
        return [Trial(unseen, prepared.examples, rows[:_ENOUGH_ROWS])]
    return trials_on(splitter.scoring_folds(), learner.learn, prepared.examples)
