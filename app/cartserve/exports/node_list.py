"""The tree as a flat list of nodes, in the table's own names and values."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from cartserve.basics.labels import Label
from cartserve.explain.formula_wording import Formula, formula_of
from cartserve.explain.regions import branch_into
from cartserve.explain.support import Support, support_of
from cartserve.explain.wording import condition, time_text
from cartserve.exports.spellings import codes_up_to
from cartserve.model.schema import DatePart
from cartserve.model.tree import BY_CATEGORIES, BY_THRESHOLD, LEAF
from cartserve.model.tree_view import TreeView

_MOST_PROBABILITIES = 20_000_000


class Split(TypedDict):
    """Values `<= threshold`, or in `categories`, go left. With neither, all present values do.

    With a `part`, they are those of the date's weekday, week, month or hour. With a `word`, the
    rows that do not contain it go left.
    """

    feature: str
    part: NotRequired[DatePart]
    word: NotRequired[str]
    threshold: NotRequired[float | str]
    categories: NotRequired[list[str]]
    missing: Literal["left", "right"]
    condition: str


class Node(Support):
    id: int
    weight: float
    impurity: NotRequired[float]
    prediction: Label
    probabilities: NotRequired[list[float]]
    formula: NotRequired[Formula]
    left: int | None
    right: int | None
    split: Split | None


class NodeList(TypedDict):
    """Root first. A time's `threshold` is ISO 8601 text."""

    model_id: str
    nodes: list[Node]


def as_nodes(view: TreeView) -> list[Node]:
    tree = view.tree
    with_shares = view.schema.classes and len(tree) * tree.values.n_outputs <= _MOST_PROBABILITIES
    nodes = []
    for index, right in enumerate(tree.right.tolist()):
        node: Node = {
            "id": index,
            **support_of(view, index, with_counts=bool(with_shares)),  # type: ignore[typeddict-item]
            "weight": float(tree.weight[index]),
            "impurity": float(tree.impurity[index]),
            "prediction": view.node_prediction(index),
            "left": None if right == LEAF else index + 1,
            "right": None if right == LEAF else right,
            "split": None if right == LEAF else _split(view, index),
        }
        if formula := formula_of(view, index):
            node["formula"] = formula
        if view.is_boosted:
            del node["impurity"]
        if with_shares:
            node["probabilities"] = tree.values.row(index)
        nodes.append(node)
    return nodes


def _split(view: TreeView, node: int) -> Split:
    index, region = branch_into(view, node + 1)
    feature, threshold = view.schema.split_features[index], float(view.tree.threshold[node])
    split: Split = {
        "feature": feature.name,
        "missing": "left" if region.missing else "right",
        "condition": condition(view.schema, index, region),
    }
    if feature.part is not None:
        split["part"] = feature.part
    if feature.word is not None:
        split["word"], split["missing"] = feature.word, "left"
    elif view.tree.split_kind[node] == BY_CATEGORIES:
        split["categories"] = [feature.categories[code] for code in sorted(region.only or ())]
    elif view.tree.split_kind[node] == BY_THRESHOLD and feature.ordered:
        split["categories"] = [feature.categories[code] for code in codes_up_to(feature, threshold)]
    elif view.tree.split_kind[node] == BY_THRESHOLD:
        is_time = feature.type == "datetime"
        split["threshold"] = time_text(feature, threshold, "T") if is_time else threshold
    return split
