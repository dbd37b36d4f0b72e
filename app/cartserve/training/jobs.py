"""A job to a model: the tree of all rows, and a score from rows that its like did not see."""

import time
from collections.abc import Callable

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.model.job import Job
from cartserve.model.model import Model
from cartserve.model.report import Outcome
from cartserve.model.schema import Feature, name_key
from cartserve.training.class_weights import training_weights
from cartserve.training.diagnosis import diagnose
from cartserve.training.kernels.arguments import as_matrix, as_vector
from cartserve.training.kernels.layout import HeldOut
from cartserve.training.learners.cart import CartLearner
from cartserve.training.preparation import prepare_rows
from cartserve.training.shown_thresholds import find_threshold_gaps, shown_thresholds
from cartserve.training.validation.scoring import Scorer

_MOST_PROGRESS = 0.99
"""The rest is storing the model."""


def train(job: Job, on_progress: Callable[[float], None] = lambda progress: None) -> Model:
    started = time.perf_counter()
    schema, asked = job.plan.table, job.plan.hyperparameters
    is_category = np.array([feature.type == "category" for feature in schema.features])
    tie_ranks = _ranks_by_name(schema.features)
    examples, data = prepare_rows(job.training, schema.classes, asked, is_category, tie_ranks)
    scorer = Scorer(job.plan, examples, data, job.test)
    progress = 0.0

    def add_progress(share_of_one_tree: float) -> None:
        nonlocal progress
        progress += share_of_one_tree / (1 + len(scorer.folds))
        on_progress(min(progress, _MOST_PROGRESS))

    learner = CartLearner(data, asked, _validation(job), add_progress)
    learned = learner.learn()
    score = scorer.score(learned, learner.learn)
    gaps = find_threshold_gaps(learned.tree, data.columns)
    outcome = Outcome(
        hyperparameters=learned.settings,
        score=score,
        pruning_curve=learned.curve,
        warnings=job.plan.warnings + diagnose(schema, learned.tree, score),
        guess=scorer.baseline_answer(),
        training_seconds=time.perf_counter() - started,
    )
    return Model(schema, outcome, learned.tree, shown_thresholds(learned.tree, gaps, schema))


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
