"""Explain the predictions of any model: by contributions, and by its path in a single tree."""

from collections.abc import Iterator

from cartserve.basics.arrays import Floats
from cartserve.explain.contributions import EnsembleExplanation, reasons_by_value, share_out
from cartserve.explain.paths import Explanation, explain_rows
from cartserve.explain.questions import Question
from cartserve.explain.reasons import Texts, leading_reasons
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView


def explanations_of(
    model: Model, matrix: Floats, question: Question
) -> Iterator[Explanation | EnsembleExplanation]:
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


def reasons_of(model: Model, matrix: Floats, question: Question) -> Texts:
    if _is_told_by_leaf(model, question):
        return leading_reasons(TreeView.of(model), matrix, question)
    return reasons_by_value(model, matrix, question)
