"""A tree in words and counts, from which the pages draw it and list its rules."""

from typing import Any

from cartserve.basics.labels import label_text
from cartserve.errors import BadInput
from cartserve.explain.regions import Region, branch_into
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition, present_condition
from cartserve.exports.svg import class_colours
from cartserve.model.tree import LEAF
from cartserve.model.tree_model import TreeModel

_MOST_LEAVES = 25_000
_MOST_LEVELS_IN_A_QUESTION = 2


def as_outline(model: TreeModel) -> dict[str, Any]:
    """Nodes are in preorder.

    A node's `term` is all that its path asks of the `feature` that its parent splits on. So its
    whole rule is the last term for each feature on the way down to it.
    """
    if model.tree.leaf_count > _MOST_LEAVES:
        raise BadInput(
            f"This tree has {model.tree.leaf_count:,} leaves, and up to {_MOST_LEAVES:,} can be "
            "drawn. Download it as rules or text."
        )
    tree, classes = model.tree, model.schema.classes
    regions: list[dict[int, Region]] = [{}]
    nodes = [_node(model, 0)]
    for child, parent in enumerate(tree.parent.tolist()[1:], 1):
        index, region = branch_into(model, child)
        regions.append(regions[parent] | {index: regions[parent].get(index, Region()) & region})
        term = condition(model.schema.split_features[index], regions[child][index])
        nodes.append(_node(model, child) | {"parent": parent, "feature": index, "term": term})
    return {
        "target": model.schema.target.name,
        "classes": classes and list(map(label_text, classes)),
        "colours": class_colours(model),
        "is_boosted": model.is_boosted,
        "nodes": nodes,
    }


def _node(model: TreeModel, index: int) -> dict[str, Any]:
    tree = model.tree
    node: dict[str, Any] = dict(support_of(model, index, with_counts=False))
    if model.schema.classes is None:
        node["answer"] = float(tree.values.numbers[index])
    else:
        shares = tree.values.items(index)
        node["answer"] = int(model.node_classes[index])
        node["probability"] = shares.get(node["answer"], 0.0)
        node["shares"] = list(shares.items())
        if model.observed is not None:
            node["counts"] = [item for item in model.observed.items(index).items() if item[1]]
    if tree.right[index] != LEAF:
        node["question"] = _question(model, index)
    return node


def _question(model: TreeModel, split: int) -> dict[str, Any]:
    """Yes goes left. Where gaps go is only said if training met any."""
    index, region = branch_into(model, split + 1)
    feature = model.schema.split_features[index]
    had_missing = model.schema.features[model.schema.column_of_feature[index]].had_missing
    n_levels = 0 if feature.part else len(region.only or ())
    is_long = n_levels > _MOST_LEVELS_IN_A_QUESTION
    return {
        "name": feature.name,
        "test": f"is one of {n_levels:,} values" if is_long else present_condition(feature, region),
        "missing": None if had_missing is False else "yes" if region.missing else "no",
    }
