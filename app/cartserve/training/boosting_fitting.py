"""A boosted model with its score, and all else that makes a model of it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.jobs.dataset import Examples
from cartserve.model.boosted_model import BoostedModel
from cartserve.model.links import Link
from cartserve.model.predictions import Predictions
from cartserve.model.schema import Schema
from cartserve.params.hyperparameters import Hyperparameters
from cartserve.reports.intervals import Errors
from cartserve.reports.training import LearningPoint, TrainingReport
from cartserve.training.boosting.defaults import candidates_for, chooses_rounds
from cartserve.training.boosting.early_stopping import FoldRuns
from cartserve.training.boosting.runs import BoostingLearner, LearnedBoosting, Run
from cartserve.training.description import Description
from cartserve.training.ensemble_fit import ENOUGH_ROWS, EnsembleFit
from cartserve.training.evaluation.drift_bins import answer_bins
from cartserve.training.evaluation.folds import Fold, FoldMaker
from cartserve.training.evaluation.intervals import Trial, fit_spread_curve, measure_errors
from cartserve.training.evaluation.scoring import Scorer
from cartserve.training.preparation import Prepared, Setup, prepare_rows


@dataclass(frozen=True, eq=False)
class BoostedFit(EnsembleFit):
    base_scores: Floats
    link: Link

    def _model(self, schema: Schema, report: TrainingReport) -> BoostedModel:
        return BoostedModel(schema, report, self.trees, self.n_rows, self.base_scores, self.link)


def fit_boosting(
    examples: Examples,
    setup: Setup,
    asked: Hyperparameters,
    test: tuple[Examples, list[Label] | None] | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    most_bytes: float = math.inf,
) -> BoostedFit:
    """`test` is a table to score on, with its classes. `on_progress` hears shares of the whole."""
    started = time.perf_counter()
    # Counts are expanded and oversampling is undone, as for the default tree.
    prepared = prepare_rows(examples, setup, asked.changed(pruning="auto"))
    fold_maker, examples = prepared.fold_maker, prepared.examples
    scorer = Scorer(examples, setup.classes, fold_maker, setup.rule)
    learner = BoostingLearner(fold_maker, asked, most_bytes)
    rows, is_chosen = fold_maker.all_rows, chooses_rounds(asked, len(examples))
    candidates = candidates_for(
        prepared.asked,
        n_rows=len(rows),
        n_independent=fold_maker.count_independent(rows),
        weight=fold_maker.data.weight_of(rows),
        n_classes=len(setup.classes or []),
    )
    scoring_folds = scorer.folds if is_chosen or (setup.holds_rows_out and test is None) else []
    folds = scoring_folds + (fold_maker.folds_beside_scoring() if is_chosen else [])
    final_share = 1 / (1 + len(folds))

    settings, curve, by_fold = candidates[0], None, []
    if folds:
        runs = FoldRuns(learner, candidates, folds, is_chosen)
        runs.run(lambda share: on_progress(share * (1 - final_share)))
        choice, curve = runs.choice(), runs.curve()
        settings = candidates[choice.candidate].changed(n_estimators=choice.n_rounds)
        by_fold = [runs.learned_on(fold) for fold in range(len(scoring_folds))]
        del runs
    final = learner.learn(settings, on_progress=lambda share: on_progress(share * final_share))
    learned = final.learned()

    own = Trial(learned, examples, rows[:ENOUGH_ROWS])
    score = on_own_rows = scorer.on_rows(own.predictions, own.rows, "training")
    trials = held_out = [
        Trial(each, examples, fold.test) for each, fold in zip(by_fold, scoring_folds, strict=True)
    ]
    if test is not None:
        trials = [Trial(learned, test[0], np.arange(len(test[0])))]
        score = scorer.on_test_table(trials[0].predictions, *test)
    elif trials:
        score = scorer.on_folds(trial.predictions for trial in trials)
    errors = None
    if trials and setup.classes is None:
        errors = _measure_errors(prepared, trials, lambda fold: learner.learn(settings, fold))

    # A model answers its own rows too well, so new rows are compared with held-out ones.
    typical = held_out if held_out and fold_maker.kind != "time" else [own]
    predictions = Predictions.concatenated([trial.predictions for trial in typical])
    return BoostedFit(
        trees=learned.boosting.trees,
        n_rows=examples.n_real_rows,
        score=score.model_copy(update={"training_score": on_own_rows.score}),
        guess=scorer.baseline_prediction(),
        predictions=answer_bins(predictions, np.ones_like(predictions.chosen), setup.rule),
        description=Description.of(prepared, settings, errors, started),
        base_scores=learned.boosting.base_scores,
        link=learned.boosting.link,
        curve=curve or _own_curve(final),
    )


def _own_curve(run: Run) -> list[LearningPoint]:
    return [
        LearningPoint(rounds=stage, loss=None, training_loss=loss, chosen=stage == run.stages[-1])
        for stage, loss in zip(run.stages, run.training_losses, strict=True)
    ]


def _measure_errors(
    prepared: Prepared, trials: list[Trial[LearnedBoosting]], learn: Callable[[Fold], Run]
) -> Errors | None:
    def trials_by(fold_maker: FoldMaker) -> list[Trial[LearnedBoosting]]:
        folds = fold_maker.scoring_folds()
        return [Trial(learn(fold).learned(), prepared.examples, fold.test) for fold in folds]

    curve = fit_spread_curve(trials)
    errors = measure_errors(
        prepared, trials, trials_by, lambda trial: curve.at(trial.predictions.numbers())
    )
    return errors and errors.model_copy(update={"spread_curve": curve})
