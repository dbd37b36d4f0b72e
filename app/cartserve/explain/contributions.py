"""What each column added to a prediction, where no single path tells it."""

from collections.abc import Iterator
from math import inf
from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field

from cartserve.basics.arrays import Floats, Ints
from cartserve.explain.questions import Question, Shares, direction_for, label_of
from cartserve.explain.reasons import N_REASONS, NO_REASON, Texts, effect_text
from cartserve.explain.wording import bound_text, plain_value, words_text
from cartserve.explain.words import LeadingWords, leading_words
from cartserve.model.model import Model
from cartserve.model.schema import Feature

BLOCK_ROWS = 2_048


class EnsembleExplanation(Shares):
    """`base_value` plus the contributions is the prediction for `class`, on the `scale` given."""

    words: NotRequired[dict[str, LeadingWords]]
    lines: NotRequired[
        Annotated[list[int], Field(description="Of the scorecard, one for each term.")]
    ]
    reasons: NotRequired[
        Annotated[list[str], Field(description="The strongest of those, in words.")]
    ]


def share_out(model: Model, matrix: Floats, question: Question) -> Iterator[EnsembleExplanation]:
    """`matrix` has the shape (n_rows, model.width)."""
    names = np.array([each.name for each in model.used_features], dtype=object)
    for outputs, bases, amounts, words in _blocks(model, matrix, question):
        order = np.argsort(-np.abs(amounts), axis=1, kind="stable")
        in_order = np.take_along_axis(amounts, order, axis=1).tolist()
        counts = np.count_nonzero(amounts, axis=1).tolist()
        rows = outputs.tolist(), bases.tolist(), names[order].tolist(), in_order, counts, words
        for output, base, own_names, own_amounts, count, own_words in zip(*rows, strict=True):
            explanation: EnsembleExplanation = {
                "class": label_of(model, output),
                "method": question.method,
                "scale": question.scale,
                "base_value": base,
                "contributions": dict(zip(own_names[:count], own_amounts, strict=False)),
            }
            if own_words:
                explanation["words"] = own_words
            yield explanation


def _blocks(
    model: Model, matrix: Floats, question: Question
) -> Iterator[tuple[Ints, Floats, Floats, Iterator[dict[str, LeadingWords]]]]:
    question.check_work(model, len(matrix))
    for start in range(0, len(matrix), BLOCK_ROWS):
        block = matrix[start : start + BLOCK_ROWS]
        outputs, is_raw = question.outputs_of(model, block), question.scale == "score"
        bases, amounts = model.contributions(block, outputs, question.method, is_raw)
        yield outputs, bases, amounts, leading_words(model, block, outputs, amounts)


def reasons_by_value(model: Model, matrix: Floats, question: Question) -> Texts:
    """Like a tree's `leading_reasons`. No one condition holds, so each gives the row's value."""
    reasons = np.full((len(matrix), N_REASONS), "", dtype=object)
    reasons[:, 0], is_number = NO_REASON, model.schema.classes is None
    extents = [_constrained_extent(model, column) for column in model.used_columns]
    rows = (row for block in _blocks(model, matrix, question) for row in zip(*block, strict=True))
    for cells, own_reasons, (output, _, amounts, words) in zip(matrix, reasons, rows, strict=True):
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
                text = "is present" if is_against else _said_of(feature, value, words)
                texts.append(f"{feature.name} {text}{effect_text(amount) * is_number}")
        own_reasons[: len(texts)] = texts
    return reasons


def _constrained_extent(model: Model, column: int) -> tuple[float, float]:
    """The lowest and the highest threshold of a column, if it has a constraint."""
    if not direction_for(model, model.schema.features[column].name, output=0):
        return -inf, inf
    thresholds = model.ensemble.strongest_thresholds(column, model.size.nodes)
    return thresholds.min(initial=inf), thresholds.max(initial=-inf)


def _said_of(feature: Feature, value: float, words: dict[str, LeadingWords]) -> str:
    """A known level says more than its words do."""
    if np.isnan(value):
        return "is missing"
    if not feature.is_read_as_text:
        return f"is {bound_text(feature, value)}"
    if (level := plain_value(feature, value)) is not None:
        return f"is {level}"
    if (own := words.get(feature.name)) is not None:
        return words_text(own["contains"], own["lacks"])
    return "is present" if feature.type == "text" else "is a new category"
