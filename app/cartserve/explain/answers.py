"""Explain the answers of any model."""

from collections.abc import Iterator

from cartserve.explain.contributions import ForestExplanation, explain_forest, forest_reasons
from cartserve.explain.paths import Explanation, explain_rows
from cartserve.explain.reasons import Texts, leading_reasons
from cartserve.model.arrays import Floats
from cartserve.model.forest_model import ForestModel, pick_tree
from cartserve.model.model import Model


def explanations_of(model: Model, matrix: Floats) -> Iterator[Explanation | ForestExplanation]:
    if isinstance(model, ForestModel):
        return explain_forest(model, matrix)
    return explain_rows(pick_tree(model, None), matrix)


def reasons_of(model: Model, matrix: Floats) -> Texts:
    if isinstance(model, ForestModel):
        return forest_reasons(model, matrix)
    return leading_reasons(pick_tree(model, None), matrix)
