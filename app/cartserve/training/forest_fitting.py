"""A learned forest with its score, and all else that makes a model of it."""

import math
import time
from collections.abc import Callable

import numpy as np

from cartserve.basics.labels import Label
from cartserve.jobs.dataset import Examples
from cartserve.model.forest_model import ForestModel
from cartserve.model.schema import Schema
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.training import TrainingReport
from cartserve.training.description import Description
from cartserve.training.ensemble_fit import ENOUGH_ROWS, EnsembleFit
from cartserve.training.evaluation.drift_bins import answer_bins
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.intervals import Trial, measure_errors, own_spreads, trials_on
from cartserve.training.evaluation.scoring import FEWEST_ROWS_TO_HOLD_OUT, Scorer
from cartserve.training.forest.learner import ForestLearner, LearnedForest
from cartserve.training.forest.learning_curve import learning_curve
from cartserve.training.preparation import Prepared, Setup, prepare_rows

_MOST_SCORED_ROWS = 200_000


class ForestFit(EnsembleFit):
    def _model(self, schema: Schema, report: TrainingReport) -> ForestModel:
        return ForestModel(schema, report, self.trees, self.n_rows)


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
    fold_maker, examples = prepared.fold_maker, prepared.examples
    scorer = Scorer(examples, setup.classes, fold_maker, setup.rule)
    folds = scorer.folds if test is None and fold_maker.kind != "random" else []
    learner = ForestLearner(
        fold_maker,
        examples.features,
        prepared.asked,
        lambda share: on_progress(share / (1 + len(folds))),
        most_bytes,
    )
    learned = learner.learn()
    own = Trial(learned, examples, fold_maker.all_rows[:ENOUGH_ROWS])
    score = on_own_rows = scorer.on_rows(own.predictions, own.rows, "training")
    unseen, unseen_rows = learned.out_of_bag(fold_maker.all_rows)
    out_of_bag = Trial(unseen, examples, unseen_rows[:ENOUGH_ROWS])

    trials = trials_on(folds, learner.learn, examples)
    if test is not None:
        trials = [Trial(learned, test[0], np.arange(len(test[0])))]
        score = scorer.on_test_table(trials[0].predictions, *test)
    elif trials:
        score = scorer.on_folds(trial.predictions for trial in trials)
    elif len(examples) >= FEWEST_ROWS_TO_HOLD_OUT and len(unseen_rows):
        trials, unseen_rows = [out_of_bag], unseen_rows[:_MOST_SCORED_ROWS]
        score = scorer.on_rows(
            unseen.predict(examples.features, unseen_rows), unseen_rows, "out_of_bag"
        )

    # Trees answer their own rows too well, so new rows are compared with answers out of bag.
    typical = out_of_bag if len(unseen_rows) else own
    predictions = answer_bins(typical.predictions, np.ones_like(typical.rows), setup.rule)
    errors = measure_errors(
        prepared, trials, lambda other: _trials_by(other, learned, learner, prepared), own_spreads
    )
    return ForestFit(
        trees=learned.forest.trees,
        n_rows=examples.n_real_rows,
        score=score.model_copy(update={"training_score": on_own_rows.score}),
        guess=scorer.baseline_prediction(),
        predictions=predictions,
        curve=learning_curve(own, trials[0] if trials else None),
        description=Description.of(prepared, learned.settings, errors, started),
    )


def _trials_by(
    fold_maker: FoldMaker, learned: LearnedForest, learner: ForestLearner, prepared: Prepared
) -> list[Trial[LearnedForest]]:
    if fold_maker.kind == "random":
        unseen, rows = learned.out_of_bag(fold_maker.all_rows)
        if len(rows):
            return [Trial(unseen, prepared.examples, rows[:ENOUGH_ROWS])]
    return trials_on(fold_maker.scoring_folds(), learner.learn, prepared.examples)
