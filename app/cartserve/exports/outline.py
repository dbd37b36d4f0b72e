"""A tree in words and counts, from which the pages draw it and list its rules."""

from typing import Any

from cartserve.basics.labels import label_text
from cartserve.errors import BadInput
from cartserve.explain.formula_wording import formula_of
from cartserve.explain.regions import Region, branch_into
from cartserve.explain.support import support_of
from cartserve.explain.wording import condition, present_condition
from cartserve.exports.svg import class_colours
from cartserve.model.tree import LEAF
from cartserve.model.tree_view import TreeView

_MOST_LEAVES = 25_000
_MOST_LEVELS_IN_A_QUESTION, _LONGEST_BRANCH = 2, 12


def as_outline(view: TreeView) -> dict[str, Any]:
    """Nodes are in preorder.

    A node's `term` is all that its path asks of the `feature` that its parent splits on. So its
    whole rule is the last term for each feature on the way down to it.
    """
    if view.tree.leaf_count > _MOST_LEAVES:
        raise BadInput(
            f"This tree has {view.tree.leaf_count:,} leaves, and up to {_MOST_LEAVES:,} can be "
            "drawn. Download it as rules or text."
        )
    tree, classes = view.tree, view.schema.classes
    regions: list[dict[int, Region]] = [{}]
    nodes = [_node(view, 0)]
    for child, parent in enumerate(tree.parent.tolist()[1:], 1):
        index, region = branch_into(view, child)
        regions.append(regions[parent] | {index: regions[parent].get(index, Region()) & region})
        term = condition(view.schema, index, regions[child][index], with_new_values=False)
        nodes.append(_node(view, child) | {"parent": parent, "feature": index, "term": term})
    return {
        "target": view.schema.target.name,
        "classes": classes and list(map(label_text, classes)),
        "colours": class_colours(view),
        "positive": view.model.rule.positive if classes and view.model.rule else None,
        "is_rare": view.rare_class is not None,
        "has_categories": any(each.is_nominal for each in view.model.used_features),
        "is_boosted": view.is_boosted,
        "nodes": nodes,
    }


def _node(view: TreeView, index: int) -> dict[str, Any]:
    tree = view.tree
    node: dict[str, Any] = dict(support_of(view, index, with_counts=False))
    if view.schema.classes is None:
        node["answer"] = float(tree.values.numbers[index])
        if formula := formula_of(view, index):
            node["formula"] = formula
    else:
        shares = tree.values.items(index)
        node["answer"] = int(view.node_classes[index])
        node["probability"] = shares.get(node["answer"], 0.0)
        node["shares"] = list(shares.items())
        if view.observed is not None:
            node["counts"] = [item for item in view.observed.items(index).items() if item[1]]
    if tree.right[index] != LEAF:
        node["question"] = _question(view, index)
    return node


def _question(view: TreeView, split: int) -> dict[str, Any]:
    """Yes goes left, and two short levels name their own branches.

    Where gaps go is only said if training met any.
    """
    index, region = branch_into(view, split + 1)
    feature = view.schema.split_features[index]
    had_missing = view.schema.features[view.schema.column_of_feature[index]].had_missing
    n_levels = 0 if feature.part else len(region.only or ())
    is_long = n_levels > _MOST_LEVELS_IN_A_QUESTION
    test = f"is one of {n_levels:,} values" if is_long else present_condition(feature, region)
    branches = ["yes", "no"]
    if (
        n_levels == 1
        and len(levels := feature.categories) == 2
        and max(map(len, levels)) <= _LONGEST_BRANCH
    ):
        test, branches = "", levels if 0 in region else levels[::-1]
    return {
        "name": feature.name,
        "test": test,
        "branches": branches,
        "missing": None
        if had_missing is False or feature.word
        else "yes"
        if region.missing
        else "no",
    }
