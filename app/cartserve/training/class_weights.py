"""Turn `class_weight` into weights of rows."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import Label
from cartserve.params.hyperparameters import Hyperparameters


def class_weights(
    asked: Hyperparameters, classes: list[Label], targets: Floats, weights: Floats | None
) -> Floats:
    """Shape (n_classes,)."""
    if asked.class_weight != "balanced":
        return np.array(asked.listed_class_weights(classes))
    # Summed in sorted order, which is the same for any order of rows.
    order = slice(None) if weights is None else weights.argsort()
    labels = targets.astype(np.int64)[order]
    totals = np.bincount(labels, None if weights is None else weights[order], len(classes))
    factors: Floats = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    return factors


def training_weights(
    asked: Hyperparameters, classes: list[Label] | None, targets: Floats, weights: Floats | None
) -> Floats | None:
    """Row weights times class weights; None where all are 1."""
    if asked.class_weight is not None and classes is not None:
        factors = class_weights(asked, classes, targets, weights)[targets.astype(np.int64)]
        weights = factors if weights is None else factors * weights
    return None if weights is None or (weights == 1).all() else weights
