"""The way to one tree of any model."""

from dataclasses import replace

import numpy as np

from cartserve.basics.labels import label_text
from cartserve.errors import BadInput
from cartserve.model.boosted_model import BoostedModel
from cartserve.model.model import Model
from cartserve.model.rounding_noise import without_noise
from cartserve.model.schema import Feature
from cartserve.model.tree_model import TreeModel
from cartserve.model.values import ValueTable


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
    shown = np.array(list(map(without_noise, tree.threshold.tolist())))
    report = model.report.model_copy(update={"errors": None})
    if not isinstance(model, BoostedModel):
        return TreeModel(model.schema, report, tree, shown, observed=None)
    schema = model.schema.changed(
        task="regression",
        target=Feature(name=f"change in {_score_name(model, index)}", type="number"),
        **dict.fromkeys(["classes", "costs", "threshold", "positive_class"]),
    )
    tree = replace(tree, values=ValueTable.from_dense(tree.values.numbers[:, None]))
    return TreeModel(schema, report, tree, shown, observed=None, is_boosted=True)


def _score_name(model: BoostedModel, tree: int) -> str:
    target, classes = model.schema.target.name, model.schema.classes
    if classes is None:
        return f"log({target})" if model.link == "log" else target
    label = label_text(classes[model.output_of(tree)])
    return f"the log odds of {label}" if len(classes) == 2 else f"the score of {label}"


def only_tree(model: Model, what: str) -> TreeModel:
    if not isinstance(model, TreeModel):
        raise BadInput(
            f"{what} need a single tree, but this model's algorithm is {model.algorithm}."
        )
    return model
