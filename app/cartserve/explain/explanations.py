"""Explain the predictions of any model: by contributions, and by its path in a single tree."""

from collections.abc import Iterator

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.explain.contributions import (
    BLOCK_ROWS,
    EnsembleExplanation,
    reasons_by_value,
    share_out,
)
from cartserve.explain.paths import Explanation, explain_rows
from cartserve.explain.questions import Question
from cartserve.explain.reasons import N_REASONS, Texts, leading_reasons
from cartserve.explain.scorecard import scorecard_of
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView


def explanations_of(
    model: Model, matrix: Floats, question: Question
) -> Iterator[Explanation | EnsembleExplanation]:
    if model.algorithm == "additive":
        return map(_with_lines, share_out(model, matrix, question), _lines(model, matrix, question))
    if not model.is_single_tree:
        return share_out(model, matrix, question)
    with_paths = explain_rows(TreeView.of(model), matrix, question)
    if _is_told_by_leaf(model, question):
        return with_paths
    return map(_with_shares, with_paths, share_out(model, matrix, question))


def _is_told_by_leaf(model: Model, question: Question) -> bool:
    """Whether all rows in a leaf have the same contributions."""
    return model.is_single_tree and model.ensemble.leaves.are_constant and question.method == "path"


def _with_shares(explanation: Explanation, shares: EnsembleExplanation) -> Explanation:
    return explanation | {
        "method": shares["method"],
        "base_value": shares["base_value"],
        "contributions": shares["contributions"],
    }


def _lines(model: Model, matrix: Floats, question: Question) -> Iterator[tuple[Ints, Texts]]:
    """For each row, the lines of the card that it meets, and its reasons."""
    card = scorecard_of(model)
    for start in range(0, len(matrix), BLOCK_ROWS):
        block = matrix[start : start + BLOCK_ROWS]
        met = card.lines_met(block)
        yield from zip(
            met, card.reasons(block, met, question.outputs_of(model, block)), strict=True
        )


def _with_lines(shares: EnsembleExplanation, found: tuple[Ints, Texts]) -> EnsembleExplanation:
    shares["lines"], shares["reasons"] = found[0].tolist(), [text for text in found[1] if text]
    return shares


def reasons_of(model: Model, matrix: Floats, question: Question) -> Texts:
    if model.algorithm == "additive":
        by_row = [reasons for _, reasons in _lines(model, matrix, question)]
        return np.array(by_row, dtype=object).reshape(-1, N_REASONS)
    if _is_told_by_leaf(model, question):
        return leading_reasons(TreeView.of(model), matrix, question)
    return reasons_by_value(model, matrix, question)
