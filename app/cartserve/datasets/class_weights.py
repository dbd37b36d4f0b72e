"""Turn `class_weight` into weights of rows."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.bounds import LIGHTEST_WEIGHT
from cartserve.basics.labels import category_key
from cartserve.errors import BadInput, listed, quoted
from cartserve.model.schema import Schema
from cartserve.params.base import Params

_FIELD = "hyperparameters.class_weight"
_SAME_CLASS = {"true": "1", "false": "0", "1": "true", "0": "false"}


def listed_class_weights(params: Params, schema: Schema) -> list[float]:
    """The weight that a `class_weight` map gives each class, or 1 where it gives none.

    A map that names every class may name others too, since a sample can lack a rare class.
    Otherwise an unknown name is taken for a slip.
    """
    classes = schema.classes or []
    if not isinstance(params.class_weight, dict):
        return [1.0] * len(classes)
    weights, unknown = {}, []
    for name, weight in params.class_weight.items():
        index = schema.class_index(name)
        if index is None:
            index = schema.class_index(_SAME_CLASS.get(category_key(name), name))
        if index is None:
            unknown.append(name)
        else:
            weights[index] = weight if weight >= LIGHTEST_WEIGHT else 0.0
    if unknown and len(weights) < len(classes):
        raise BadInput(
            f"class_weight names {quoted(unknown[0])}, but the classes are {listed(classes)}. If "
            "that class is just absent from these rows, give every class a weight.",
            field=_FIELD,
        )
    by_class = [weights.get(index, 1.0) for index in range(len(classes))]
    if not any(by_class):
        raise BadInput("class_weight is 0 for all.", field=_FIELD)
    return by_class


def training_weights(
    params: Params, schema: Schema, targets: Floats, weights: Floats | None
) -> Floats | None:
    """Row weights times class weights, or None where all are 1."""
    if params.class_weight is not None:
        labels = targets.astype(np.int64)
        if params.class_weight == "balanced":
            factors = _balancing_weights(labels, weights, schema.n_outputs)[labels]
        else:
            factors = np.array(listed_class_weights(params, schema))[labels]
        weights = factors if weights is None else factors * weights
    return None if weights is None or (weights == 1).all() else weights


def _balancing_weights(labels: Ints, weights: Floats | None, n_classes: int) -> Floats:
    # Summed in sorted order, which is the same for any order of rows.
    order = slice(None) if weights is None else weights.argsort()
    totals = np.bincount(labels[order], None if weights is None else weights[order], n_classes)
    factors: Floats = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    return factors
