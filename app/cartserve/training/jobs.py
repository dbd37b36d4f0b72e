"""A job to a model."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.basics.labels import name_key
from cartserve.jobs.dataset import Job
from cartserve.model.model import Model
from cartserve.model.schema import Feature
from cartserve.training.boosting_fitting import fit_boosting
from cartserve.training.cart.kernels.layout import HeldOut
from cartserve.training.cart.learner import CartLearner
from cartserve.training.class_weights import training_weights
from cartserve.training.date_parts import offer_date_parts, with_date_parts
from cartserve.training.evaluation.intervals import Trial, trials_on
from cartserve.training.evaluation.scoring import Scorer
from cartserve.training.fitting import Fit
from cartserve.training.forest_fitting import fit_forest
from cartserve.training.preparation import Setup, prepare_rows
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector

_MOST_PROGRESS = 0.99
"""The rest is storing the model."""
_MOST_ENSEMBLE_BYTES = 256 << 20
"""Every API process holds a model in memory, at about three times this."""


def train(job: Job, on_progress: Callable[[float], None] = lambda progress: None) -> Model:
    job, progress = _with_date_parts(job), 0.0
    plan, schema = job.plan, job.plan.table
    setup = replace(Setup.of(schema, job.training), tie_ranks=_ranks_by_name(schema.split_features))

    def add_progress(share: float) -> None:
        nonlocal progress
        progress += share
        on_progress(min(progress, _MOST_PROGRESS))

    if plan.algorithm == "tree":
        return _train_tree(job, setup, add_progress)
    test = None if job.test is None else (job.test, plan.test_classes)
    fit_ensemble = fit_forest if plan.algorithm == "forest" else fit_boosting
    fit = fit_ensemble(
        job.training, setup, plan.hyperparameters, test, add_progress, _MOST_ENSEMBLE_BYTES
    )
    return fit.as_own_model(schema, plan.warnings)


def _train_tree(job: Job, setup: Setup, add_progress: Callable[[float], None]) -> Model:
    """The tree of all rows, and a score from rows that its like did not see."""
    started, schema = time.perf_counter(), job.plan.table
    asked = job.plan.hyperparameters.with_pruning_settled(job.validation is not None)
    prepared = prepare_rows(job.training, setup, asked)
    fold_maker = prepared.fold_maker
    scorer = Scorer(prepared.examples, schema.classes, fold_maker, setup.rule)
    folds = scorer.folds if job.test is None else []
    learner = CartLearner(
        fold_maker,
        prepared.asked,
        _validation(job),
        lambda share: add_progress(share / (1 + len(folds))),
    )
    learned = learner.learn()
    own = Trial(learned, prepared.examples, fold_maker.all_rows)
    score = on_own_rows = scorer.on_rows(own.predictions, own.rows, "training")
    trials = trials_on(folds, learner.learn, prepared.examples)
    if job.test is not None:
        trials = [Trial(learned, job.test, np.arange(len(job.test)))]
        score = scorer.on_test_table(trials[0].predictions, job.test, job.plan.test_classes)
    elif trials:
        score = scorer.on_folds(trial.predictions for trial in trials)
    score = score.model_copy(update={"training_score": on_own_rows.score})
    fit = Fit.of(learned, prepared, trials, started)
    return fit.as_model(schema, job.plan.warnings, score, scorer.baseline_prediction())


def _with_date_parts(job: Job) -> Job:
    schema = offer_date_parts(job.plan.table, job.training, job.plan.hyperparameters)
    test, validation = (
        None if table is None else with_date_parts(table, schema)
        for table in (job.test, job.validation)
    )
    plan = job.plan.model_copy(update={"table": schema})
    return Job(plan, with_date_parts(job.training, schema), test, validation)


def _ranks_by_name(features: list[Feature]) -> Ints:
    """Ties go by name, so that the order of the columns changes nothing. Date parts come last."""
    names = [(feature.part or "", name_key(feature.name), feature.name) for feature in features]
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))


def _validation(job: Job) -> HeldOut | None:
    if (table := job.validation) is None:
        return None
    schema, asked = job.plan.table, job.plan.hyperparameters
    weights = table.weights
    if schema.classes is not None and asked.class_weight is not None:
        known = np.minimum(table.targets, len(schema.classes) - 1)  # The rest are wrong anyway.
        weights = training_weights(asked, schema.classes, known, weights)
    rows = np.arange(len(table))
    return HeldOut(as_matrix(table.features), rows, as_vector(table.targets), as_vector(weights))
