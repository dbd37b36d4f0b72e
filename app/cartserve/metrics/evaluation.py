"""Score predictions against the truth."""

from collections.abc import Sequence

import numpy as np

from cartserve.basics.arrays import Floats, offsets
from cartserve.basics.labels import Label
from cartserve.metrics.classification import score_classes
from cartserve.metrics.own_loss import d2_fields
from cartserve.metrics.regression import bin_predictions, score_numbers
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.predictions import Predictions
from cartserve.params.base import Objective
from cartserve.reports.score import Score, ScoreMethod


def score_rows(
    rows: ScoredRows,
    method: ScoreMethod,
    classes: list[Label] | None,
    rule: DecisionRule | None = None,
    objective: Objective | None = None,
) -> Score:
    """`classes` is None in regression."""
    if classes is None:
        more = {"answer_bins": bin_predictions(rows), **d2_fields(rows, objective)}
        return score_numbers(rows, method).model_copy(update=more)
    return score_classes(rows, method, classes, rule)


def pooled(parts: Sequence[ScoredRows]) -> ScoredRows:
    sizes = np.array([len(part.targets) for part in parts])
    return ScoredRows(
        predictions=Predictions.concatenated([part.predictions for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        weights=np.concatenate([part.weights for part in parts]),
        baselines=np.concatenate([part.baselines for part in parts]),
        repeats=np.concatenate([part.repeats for part in parts]),
        fold_starts=offsets(sizes) if len(parts) > 1 else None,
    )


def baseline_prediction(targets: Floats, weights: Floats | None, regression: bool) -> float:
    """The prediction to beat: the mean, or the commonest class."""
    if regression:
        return float(targets[0] + np.average(targets - targets[0], weights=weights))
    return float(np.bincount(targets.astype(np.int64), weights).argmax())
