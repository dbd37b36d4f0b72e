"""A job to a model: the tree of all rows, and a score from rows that its like did not see."""

import time
from collections.abc import Callable

import numpy as np

from cartserve.metrics.evaluation import Trial, plain_guess
from cartserve.model.arrays import Floats, Ints
from cartserve.model.job import Examples, Job
from cartserve.model.model import Model, Outcome
from cartserve.model.report import Score
from cartserve.model.schema import name_key
from cartserve.model.tree import Tree
from cartserve.training.diagnosis import diagnose
from cartserve.training.growing.sorted_columns import Dataset, as_matrix, as_vector
from cartserve.training.kernels.pruning import HeldOut
from cartserve.training.learners.cart import Learner, training_weights
from cartserve.training.pruning.losses import held_out
from cartserve.training.shown_thresholds import shown_thresholds
from cartserve.training.validation.folds import Fold, deal
from cartserve.training.validation.selection import LARGE_TABLE

_FEWEST_ROWS_TO_HOLD_OUT = 10


def train(job: Job, on_progress: Callable[[float], None] = lambda progress: None) -> Model:
    started = time.perf_counter()
    schema, asked = job.plan.table, job.plan.hyperparameters
    examples, data = _dataset(job)
    rows, folds = data.shuffled_rows, []
    if job.test is None and len(data) >= _FEWEST_ROWS_TO_HOLD_OUT:
        folds = deal(data, rows, take=1 if len(data) >= LARGE_TABLE else None)
    done = 0.0

    def advance(share: float) -> None:
        nonlocal done
        done += share / (1 + len(folds))
        on_progress(min(done, 0.99))

    learner = Learner(data, asked, _validation(job), advance)
    choice = learner.learn()
    score = _score(job, examples, rows, choice.tree, folds, learner)
    shown = shown_thresholds(choice.tree, data, schema.features)
    outcome = Outcome(
        hyperparameters=choice.settings,
        score=score,
        pruning_curve=choice.curve,
        warnings=job.plan.warnings + diagnose(schema, choice.tree, score),
        guess=_guess(job, examples, rows),
        training_seconds=time.perf_counter() - started,
    )
    return Model(schema, outcome, choice.tree, shown)


def _dataset(job: Job) -> tuple[Examples, Dataset]:
    schema, examples = job.plan.table, job.training
    asked = job.plan.hyperparameters
    weights = training_weights(asked, schema.classes, examples.targets, examples.weights)
    if weights is not None and not weights.all():
        kept = weights > 0
        own = None if examples.weights is None else examples.weights[kept]
        examples = Examples(examples.features[kept], examples.targets[kept], own)
        weights = weights[kept]
    # Ties go by name, so that the order of the columns changes nothing.
    names = [(name_key(feature.name), feature.name) for feature in schema.features]
    places = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    is_category = np.array([feature.type == "category" for feature in schema.features])
    class_count = len(schema.classes or [])
    data = Dataset(
        examples.features, examples.targets, class_count, is_category, weights, places=places
    )
    return examples, data


def _validation(job: Job) -> HeldOut | None:
    if (table := job.validation) is None:
        return None
    schema, asked = job.plan.table, job.plan.hyperparameters
    weights = table.weights
    if schema.classes is not None and asked.class_weight is not None:
        known = np.minimum(table.targets, len(schema.classes) - 1)  # The rest are wrong anyway.
        weights = training_weights(asked, schema.classes, known, weights)
    rows = np.arange(len(table))
    return held_out(as_matrix(table.features), rows, as_vector(table.targets), as_vector(weights))


def _weights(examples: Examples, rows: Ints) -> Floats | None:
    return None if examples.weights is None else examples.weights[rows]


def _guess(job: Job, examples: Examples, rows: Ints) -> float:
    regression = job.plan.table.classes is None
    return plain_guess(examples.targets[rows], _weights(examples, rows), regression)


def _score(
    job: Job, examples: Examples, rows: Ints, tree: Tree, folds: list[Fold], learner: Learner
) -> Score:
    def trial(tree: Tree, learned: Ints, table: Examples, tried: Ints) -> Trial:
        leaves = tree.leaves_of(table.features, rows=tried)
        guess = _guess(job, examples, learned)
        return Trial.of(tree, leaves, table.targets[tried], _weights(table, tried), guess)

    classes = job.plan.table.classes
    score = on_own_rows = trial(tree, rows, examples, rows).score("training", classes)
    if job.test is not None:
        tested = trial(tree, rows, job.test, np.arange(len(job.test)))
        score = tested.score("test", job.plan.test_classes)
    elif folds:
        trials = [trial(learner.learn(learn).tree, learn, examples, held) for learn, held in folds]
        method = "cross_validation" if len(folds) > 1 else "holdout"
        score = Trial.pooled(trials).score(method, classes)  # type: ignore[arg-type]
    return score.model_copy(update={"training_score": on_own_rows.score})
