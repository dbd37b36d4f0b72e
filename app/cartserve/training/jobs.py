"""A job to a model: the tree of all rows, and a score from rows that its like did not see."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.model.job import Job
from cartserve.model.model import Model
from cartserve.model.schema import Feature, name_key
from cartserve.training.class_weights import training_weights
from cartserve.training.date_parts import offer_date_parts, with_date_parts
from cartserve.training.fitting import Fit
from cartserve.training.kernels.arguments import as_matrix, as_vector
from cartserve.training.kernels.layout import HeldOut
from cartserve.training.learners.cart import CartLearner
from cartserve.training.preparation import Setup, prepare_rows
from cartserve.training.spreads import Trial
from cartserve.training.validation.scoring import Scorer

_MOST_PROGRESS = 0.99
"""The rest is storing the model."""


def train(job: Job, on_progress: Callable[[float], None] = lambda progress: None) -> Model:
    started = time.perf_counter()
    job = _with_date_parts(job)
    schema = job.plan.table
    setup = replace(Setup.of(schema, job.training), tie_ranks=_ranks_by_name(schema.split_features))
    asked = job.plan.hyperparameters.with_pruning_settled(job.validation is not None)
    prepared = prepare_rows(job.training, setup, asked)
    scorer = Scorer(prepared.examples, schema.classes, prepared.splitter, setup.rule)
    n_trees, progress = 1 + (len(scorer.folds) if job.test is None else 0), 0.0

    def add_progress(share_of_one_tree: float) -> None:
        nonlocal progress
        progress += share_of_one_tree / n_trees
        on_progress(min(progress, _MOST_PROGRESS))

    learner = CartLearner(prepared.splitter, prepared.asked, _validation(job), add_progress)
    learned = learner.learn()
    score = on_own_rows = scorer.on_training_rows(learned)
    if job.test is not None:
        trials = [Trial(learned, job.test, np.arange(len(job.test)))]
        score = scorer.on_test_table(learned, job.test, job.plan.test_classes)
    else:
        trials = [
            Trial(learner.learn(train), prepared.examples, test) for train, test in scorer.folds
        ]
        score = scorer.on_folds(trial.learned for trial in trials) if trials else score
    score = score.model_copy(update={"training_score": on_own_rows.score})
    fit = Fit.of(learned, prepared, trials, started)
    return fit.as_model(schema, job.plan.warnings, score, scorer.baseline_answer())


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
