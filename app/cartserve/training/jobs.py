"""A job to a model: the tree of all rows, and a score from rows that its like did not see."""

import time
from collections.abc import Callable

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.model.job import Job
from cartserve.model.model import Model
from cartserve.model.schema import Feature, name_key
from cartserve.training.class_weights import training_weights
from cartserve.training.fitting import Fit
from cartserve.training.kernels.arguments import as_matrix, as_vector
from cartserve.training.kernels.layout import HeldOut
from cartserve.training.learners.cart import CartLearner
from cartserve.training.preparation import Setup, prepare_rows
from cartserve.training.validation.scoring import Scorer

_MOST_PROGRESS = 0.99
"""The rest is storing the model."""


def train(job: Job, on_progress: Callable[[float], None] = lambda progress: None) -> Model:
    started, schema = time.perf_counter(), job.plan.table
    setup = Setup(
        classes=schema.classes,
        is_category=np.array([feature.type == "category" for feature in schema.features]),
        features=schema.features,
        tie_ranks=_ranks_by_name(schema.features),
        independent_rows=bool(schema.independent_rows),
    )
    asked = job.plan.hyperparameters.with_pruning_settled(job.validation is not None)
    prepared = prepare_rows(job.training, setup, asked)
    scorer = Scorer(prepared.examples, schema.classes, prepared.splitter)
    n_trees, progress = 1 + (len(scorer.folds) if job.test is None else 0), 0.0

    def add_progress(share_of_one_tree: float) -> None:
        nonlocal progress
        progress += share_of_one_tree / n_trees
        on_progress(min(progress, _MOST_PROGRESS))

    learner = CartLearner(prepared.splitter, prepared.asked, _validation(job), add_progress)
    learned = learner.learn()
    score = on_own_rows = scorer.on_training_rows(learned)
    if job.test is not None:
        score = scorer.on_test_table(learned, job.test, job.plan.test_classes)
    elif scorer.folds:
        score = scorer.on_folds(learner.learn)
    score = score.model_copy(update={"training_score": on_own_rows.score})
    fit = Fit.of(learned, prepared, started)
    return fit.as_model(schema, job.plan.warnings, score, scorer.baseline_answer())


def _ranks_by_name(features: list[Feature]) -> Ints:
    """Ties go by name, so that the order of the columns changes nothing."""
    names = [(name_key(feature.name), feature.name) for feature in features]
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
