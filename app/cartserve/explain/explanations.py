"""Explain the answers of any model."""

from collections.abc import Iterator

from cartserve.basics.arrays import Floats
from cartserve.explain.contributions import EnsembleExplanation, ensemble_reasons, explain_ensemble
from cartserve.explain.paths import Explanation, explain_rows
from cartserve.explain.reasons import Texts, leading_reasons
from cartserve.model.ensemble_model import EnsembleModel
from cartserve.model.model import Model
from cartserve.model.picking import pick_tree


def explanations_of(model: Model, matrix: Floats) -> Iterator[Explanation | EnsembleExplanation]:
    if isinstance(model, EnsembleModel):
        return explain_ensemble(model, matrix)
    return explain_rows(pick_tree(model, None), matrix)


def reasons_of(model: Model, matrix: Floats) -> Texts:
    if isinstance(model, EnsembleModel):
        return ensemble_reasons(model, matrix)
    return leading_reasons(pick_tree(model, None), matrix)
