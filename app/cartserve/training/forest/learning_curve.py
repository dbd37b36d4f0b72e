"""How a forest's squared error falls as trees join it."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.reports.training import LearningPoint
from cartserve.training.evaluation.held_out import PredictedRows
from cartserve.training.forest.fitted_forest import FittedForest

_MOST_ROWS = 2_000
_ALL_SKIPPED = 0xFF


def learning_curve(own: PredictedRows, held_out: PredictedRows | None) -> list[LearningPoint]:
    """At 1, 2, 4 and so on trees, and at the last."""
    n_trees = len(_forest_of(own).in_bag)
    stages = sorted({n_trees, *(1 << power for power in range(n_trees.bit_length()))})
    losses = [None] * len(stages) if held_out is None else _losses(held_out, stages)
    return [
        LearningPoint(rounds=stage, loss=loss, training_loss=own_loss, chosen=stage == n_trees)
        for stage, loss, own_loss in zip(stages, losses, _losses(own, stages), strict=True)
        if own_loss is not None
    ]


def _forest_of(predicted: PredictedRows) -> FittedForest:
    assert isinstance(predicted.fitted, FittedForest)
    return predicted.fitted


def _losses(predicted: PredictedRows, stages: list[int]) -> list[float | None]:
    """A row counts from the first tree that may predict it."""
    forest, rows = _forest_of(predicted), predicted.rows[:_MOST_ROWS]
    some, is_skipped = predicted.examples.take(rows), forest.skipped(rows)
    skips, n_outputs = np.packbits(is_skipped, axis=1), len(forest.compiled.ensemble.base_scores)
    truth: Floats = some.targets[:, None]
    if forest.params.task == "classification":
        truth = (truth == np.arange(n_outputs)).astype(np.float64)
    weights = np.ones(len(some)) if some.weights is None else some.weights
    sums, losses = np.zeros((len(some), n_outputs)), []
    for start, stop in zip([0, *stages], stages, strict=False):
        only_these = np.full_like(skips, _ALL_SKIPPED)
        only_these[start:stop] = skips[start:stop]
        sums += forest.compiled.sums(some.features, only_these)
        counts = (~is_skipped[:stop]).sum(axis=0)
        errors = np.square(sums / np.maximum(counts, 1)[:, None] - truth).sum(axis=1)
        shares = weights * (counts > 0) / weights.max()
        losses.append(float(np.average(errors, weights=shares)) if shares.any() else None)
    return losses
