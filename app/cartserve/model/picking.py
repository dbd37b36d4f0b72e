"""The way to one tree of any model."""

import numpy as np

from cartserve.errors import BadInput
from cartserve.model.model import Model
from cartserve.model.tree_model import TreeModel

_SHOWN_DIGITS = 12


def pick_tree(model: Model, index: int | None) -> TreeModel:
    """For people to read. Of a single tree, the `index` can be left out."""
    count = len(model.trees)
    if isinstance(model, TreeModel) and not index:
        return model
    if index is None or not 0 <= index < count:
        trees = "1 tree" if count == 1 else f"{count:,} trees"
        raise BadInput(
            f"This model has {trees}. Pick one with `tree`, from 0 to {count - 1}.", field="tree"
        )
    tree = model.trees[index]
    shown = np.array([float(f"{each:.{_SHOWN_DIGITS}g}") for each in tree.threshold.tolist()])
    outcome = model.outcome.model_copy(update={"errors": None})
    return TreeModel(model.schema, outcome, tree, shown, observed=None)


def only_tree(model: Model, what: str) -> TreeModel:
    if not isinstance(model, TreeModel):
        raise BadInput(f"{what} need a single tree, and this model is a forest.")
    return model
