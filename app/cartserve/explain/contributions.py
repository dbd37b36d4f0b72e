"""What each column added to a prediction, where no single path tells it."""

from collections.abc import Iterator
from math import inf

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.explain.questions import Question, Shares, direction_for, label_of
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
    extents = [_constrained_extent(model, column) for column in model.used_columns]
    rows = (row for block in _blocks(model, matrix, question) for row in zip(*block, strict=True))
    for cells, own_reasons, (output, _, amounts) in zip(matrix, reasons, rows, strict=True):
        texts: list[str] = []
        for place in np.argsort(-abs(amounts), kind="stable").tolist():
            feature, value, amount = model.used_features[place], float(cells[place]), amounts[place]
            if len(texts) == N_REASONS or not amount:
                break
            side, (lowest, highest) = (
                direction_for(model, feature.name, output) * amount,
                extents[place],
            )
            # No value could do less for this answer. What it still adds is from not being a gap, or
            # from how the other columns were averaged.
            is_against = (side > 0 and value <= lowest) or (side < 0 and value > highest)
            if (is_number or amount > 0) and (feature.had_missing or not is_against):
                text = "present" if is_against else _value_text(feature, value)
                texts.append(f"{feature.name} is {text}{effect_text(amount) * is_number}")
        own_reasons[: len(texts)] = texts
    return reasons


def _constrained_extent(model: Model, column: int) -> tuple[float, float]:
    """The lowest and the highest threshold of a column, if it has a constraint."""
    if not direction_for(model, model.schema.features[column].name, output=0):
        return -inf, inf
    thresholds = model.ensemble.strongest_thresholds(column, model.size.nodes)
    return thresholds.min(initial=inf), thresholds.max(initial=-inf)


def _value_text(feature: Feature, value: float) -> str:
    if np.isnan(value):
        return "missing"
    if feature.type == "category":
        return str(plain_value(feature, value) or "a new category")
    return bound_text(feature, value)
