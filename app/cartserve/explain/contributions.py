"""What each column added to the prediction of many trees."""

from collections.abc import Iterator

import numpy as np
from typing_extensions import TypedDict

from cartserve.basics.arrays import Floats
from cartserve.explain.reasons import N_REASONS, NO_REASON, Texts, effect_text
from cartserve.explain.wording import bound_text, plain_value
from cartserve.model.ensemble import Scale
from cartserve.model.model import Model
from cartserve.model.schema import Feature

_BLOCK_ROWS = 1_000


class EnsembleExplanation(TypedDict):
    """`base_value` plus the contributions is the prediction, on the `scale` that is given."""

    base_value: float
    contributions: dict[str, float]
    scale: Scale


def explain_ensemble(model: Model, matrix: Floats) -> Iterator[EnsembleExplanation]:
    """`matrix` has the shape (n_rows, len(model.used_features))."""
    names, is_number = [each.name for each in model.used_features], model.schema.classes is None
    columns = [
        model.used_columns.index(model.schema.column_of_feature[index])
        for index in model.used_split_features
    ]
    for start in range(0, len(matrix), _BLOCK_ROWS):
        block = matrix[start : start + _BLOCK_ROWS]
        outputs = (
            np.zeros(len(block), np.int64) if is_number else model.predict(block).class_indexes()
        )
        bases, by_feature = model.contributions(block, outputs)
        by_column = np.zeros((len(names), len(block)))
        np.add.at(by_column, columns, by_feature.T)  # A date gets what its parts added.
        for base, amounts in zip(bases.tolist(), by_column.T.tolist(), strict=True):
            added = sorted(zip(names, amounts, strict=True), key=lambda item: -abs(item[1]))
            yield {
                "base_value": base,
                "contributions": {name: amount for name, amount in added if amount},
                "scale": model.scale,
            }


def ensemble_reasons(model: Model, matrix: Floats) -> Texts:
    """Like a tree's `leading_reasons`. No one condition holds, so each gives the row's value."""
    reasons = np.full((len(matrix), N_REASONS), "", dtype=object)
    reasons[:, 0], is_number = NO_REASON, model.schema.classes is None
    places = {feature.name: place for place, feature in enumerate(model.used_features)}
    for row, explanation in enumerate(explain_ensemble(model, matrix)):
        leading = [
            item for item in explanation["contributions"].items() if is_number or item[1] > 0
        ]
        for number, (name, amount) in enumerate(leading[:N_REASONS]):
            value = _value_text(model.used_features[places[name]], float(matrix[row, places[name]]))
            reasons[row, number] = f"{name} is {value}{effect_text(amount) * is_number}"
    return reasons


def _value_text(feature: Feature, value: float) -> str:
    if np.isnan(value):
        return "missing"
    if feature.type == "category":
        return str(plain_value(feature, value) or "a new category")
    return bound_text(feature, value)
