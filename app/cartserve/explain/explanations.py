"""Explain the predictions of any model: by its path in a single tree, or else by contributions."""

from collections.abc import Iterator

from cartserve.basics.arrays import Floats
from cartserve.explain.contributions import EnsembleExplanation, ensemble_reasons, explain_ensemble
from cartserve.explain.paths import Explanation, explain_rows
from cartserve.explain.reasons import Texts, leading_reasons
from cartserve.model.model import Model
from cartserve.model.tree_view import TreeView


def explanations_of(model: Model, matrix: Floats) -> Iterator[Explanation | EnsembleExplanation]:
    if model.is_single_tree:
        return explain_rows(TreeView.of(model), matrix)
    return explain_ensemble(model, matrix)


def reasons_of(model: Model, matrix: Floats) -> Texts:
    if model.is_single_tree:
        return leading_reasons(TreeView.of(model), matrix)
    return ensemble_reasons(model, matrix)
