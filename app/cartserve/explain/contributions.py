"""What each column added to a prediction, where no single path tells it."""

from collections.abc import Iterator

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.explain.questions import Question, Shares, label_of
from cartserve.explain.reasons import N_REASONS, NO_REASON, Texts, effect_text
from cartserve.explain.wording import bound_text, plain_value
from cartserve.model.model import Model
from cartserve.model.schema import Feature

_BLOCK_ROWS = 2_048


class EnsembleExplanation(Shares):
    """`base_value` plus the contributions is the prediction for `class`, on the `scale` given."""


def share_out(model: Model, matrix: Floats, question: Question) -> Iterator[EnsembleExplanation]:
    """`matrix` has the shape (n_rows, len(model.used_features))."""
    names = np.array([each.name for each in model.used_features], dtype=object)
    for outputs, bases, amounts in _blocks(model, matrix, question):
        order = np.argsort(-np.abs(amounts), axis=1, kind="stable")
        in_order = np.take_along_axis(amounts, order, axis=1).tolist()
        counts = np.count_nonzero(amounts, axis=1).tolist()
        for output, base, own_names, own_amounts, count in zip(
            outputs.tolist(), bases.tolist(), names[order].tolist(), in_order, counts, strict=True
        ):
            yield {
                "class": label_of(model, output),
                "method": question.method,
                "scale": question.scale,
                "base_value": base,
                "contributions": dict(zip(own_names[:count], own_amounts, strict=False)),
            }


def _blocks(
    model: Model, matrix: Floats, question: Question
) -> Iterator[tuple[Ints, Floats, Floats]]:
    question.check_work(model, len(matrix))
    for start in range(0, len(matrix), _BLOCK_ROWS):
        block = matrix[start : start + _BLOCK_ROWS]
        outputs = question.outputs_of(model, block)
        yield (
            outputs,
            *model.contributions(block, outputs, question.method, question.scale == "score"),
        )


def reasons_by_value(model: Model, matrix: Floats, question: Question) -> Texts:
    """Like a tree's `leading_reasons`. No one condition holds, so each gives the row's value."""
    reasons = np.full((len(matrix), N_REASONS), "", dtype=object)
    reasons[:, 0], is_number = NO_REASON, model.schema.classes is None
    places = {feature.name: place for place, feature in enumerate(model.used_features)}
    for row, explanation in enumerate(share_out(model, matrix, question)):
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
