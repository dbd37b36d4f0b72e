"""A JSON document to a model, with every check that a stranger's document needs."""

from itertools import pairwise
from math import inf, nan
from typing import Any

import numpy as np

from cartserve.basics.arrays import offsets
from cartserve.basics.bounds import MOST_CLASSES
from cartserve.basics.labels import category_key
from cartserve.errors import BadInput, quoted
from cartserve.exports.document import DocumentNode, ModelDocument
from cartserve.model.boosted_model import BoostedModel
from cartserve.model.date_parts import part_feature
from cartserve.model.decisions import DecisionRule
from cartserve.model.forest_model import ForestModel
from cartserve.model.model import Model
from cartserve.model.schema import Schema
from cartserve.model.tree import LEAF, Tree, split_kinds
from cartserve.model.tree_model import TreeModel
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.reports.training import TrainingReport


def model_from(document: ModelDocument) -> Model:
    schema, outcome = document.table, document.outcome
    _check_schema(schema, outcome)
    _check_additions(schema, outcome)
    is_boosted = document.link is not None or document.base_scores is not None
    if document.nodes is not None and document.trees is None and not is_boosted:
        return _tree_model(schema, outcome, document.nodes)
    if document.nodes is not None or document.trees is None or document.rows is None:
        raise BadInput("Send either `nodes`, or `trees` and `rows`.", field="nodes")
    trees, of_one_tree = [], outcome.model_copy(update={"errors": None})
    for number, nodes in enumerate(document.trees):
        try:
            trees.append(_tree_model(schema, of_one_tree, nodes, is_boosted).tree)
        except BadInput as error:
            raise BadInput(f"In tree {number}: {error.detail}", field=f"trees.{number}") from None
    if is_boosted:
        return _boosted_model(document, Trees.joined(trees), document.rows)
    return ForestModel(schema, outcome, Trees.joined(trees), document.rows)


def _boosted_model(document: ModelDocument, trees: Trees, n_rows: int) -> BoostedModel:
    schema, outcome, link = document.table, document.outcome, document.link
    if link is None or (link == "softmax") != (schema.classes is not None):
        raise BadInput(
            "The `link` is `softmax` for classes, or else `identity` or `log`.", field="link"
        )
    if len(document.base_scores or []) != schema.n_outputs:
        raise BadInput("`base_scores` needs one for each class, or just one.", field="base_scores")
    if outcome.errors is not None and outcome.errors.spread_curve is None:
        raise BadInput("Boosted `errors` need a `spread_curve`.", field="outcome.errors")
    model = BoostedModel(schema, outcome, trees, n_rows, np.array(document.base_scores), link)
    outputs = np.repeat(list(map(model.output_of, range(len(trees)))), np.diff(trees.roots))
    if len(trees) % model.n_scores or (trees.nodes.values.columns != outputs).any():
        raise BadInput(
            "Each round needs a tree for each class, in their order; of two, only for the second.",
            field="trees",
        )
    return model


def _tree_model(
    schema: Schema, outcome: TrainingReport, nodes: list[DocumentNode], is_boosted: bool = False
) -> TreeModel:
    _check_shape(nodes)
    for index, node in enumerate(nodes):
        if (
            problem := _value_problem(node, schema, is_boosted)
            or _split_problem(node, schema)
            or _count_problem(node, nodes[0], schema)
        ):
            raise _bad_node(index, problem)

    def each(name: str, dtype: type, absent: float = LEAF) -> Any:
        cells = (getattr(node, name) for node in nodes)
        return np.array([absent if cell is None else cell for cell in cells], dtype=dtype)

    def packed(name: str, dtype: type) -> tuple[Any, Any]:
        runs = [getattr(node, name) for node in nodes]
        items: Any = np.array([item for run in runs for item in run], dtype=dtype)
        return offsets(np.array(list(map(len, runs)))), items

    right, threshold = each("right", np.int32), each("threshold", float, nan)
    category_starts, categories = packed("categories", np.int32)
    threshold[(right != LEAF) & np.isnan(threshold) & (np.diff(category_starts) == 0)] = inf
    tree = Tree(
        right=right,
        split_kind=split_kinds(right, threshold),
        feature=each("feature", np.int32),
        threshold=threshold,
        missing_left=each("missing_left", bool),
        category_starts=category_starts,
        categories=categories,
        samples=each("samples", np.int32),
        weight=each("weight", float),
        impurity=each("impurity", float),
        gain=each("gain", float),
        values=ValueTable(
            *packed("classes", np.int32), packed("values", float)[1], schema.n_outputs
        ),
    )
    shown = each("shown_threshold", float, nan)
    observed = None
    if nodes[0].counts:
        counts = packed("counts", float)[1]
        observed = ValueTable(*packed("counted_classes", np.int32), counts, schema.n_outputs)
    elif nodes[0].mean is not None:
        observed = ValueTable.from_dense(each("mean", float)[:, None])
    shown = np.where(np.isnan(shown), threshold, shown)
    spreads = None if outcome.errors is None else each("spread", float, nan)
    if spreads is not None and np.isnan(spreads).any():
        raise _bad_node(
            int(np.isnan(spreads).argmax()), "needs a `spread`, to go with the `errors`"
        )
    return TreeModel(schema, outcome, tree, shown, observed, spreads)


def _bad_node(index: int, problem: str) -> BadInput:
    return BadInput(f"Node {index} {problem}.", field=f"nodes.{index}")


def _check_schema(schema: Schema, outcome: TrainingReport) -> None:
    classes, score = schema.classes, outcome.score
    if (schema.task == "classification") != bool(classes) or classes == []:
        raise BadInput("Classification needs `classes`; regression has none.", field="table")
    if len(schema.target.categories) != len(classes or []) or len(classes or []) > MOST_CLASSES:
        raise BadInput("The target's `categories` must match `classes`.", field="table")
    if len({feature.name for feature in schema.features}) < len(schema.features):
        raise BadInput("Two features have the same name.", field="table.features")
    for feature in [schema.target, *schema.features]:
        keys = {category_key(text, feature.case_sensitive) for text in feature.categories} - {""}
        codes = range(len(feature.categories))
        known = all(code in codes for code in feature.other_spellings.values())
        stray = codes and feature.type != "category"
        if len(keys) < len(codes) or not known or stray or (feature.low or 0) > (feature.high or 0):
            raise BadInput(
                f"The categories or range of {quoted(feature.name)} are inconsistent.",
                field="table.features",
            )
    sizes = {len(score.classes or []), *map(len, score.confusion_matrix or [])}
    if len(sizes | {len(score.confusion_matrix or [])}) > 1:
        raise BadInput("The confusion matrix must match its classes.", field="outcome.score")


def _check_additions(schema: Schema, outcome: TrainingReport) -> None:
    """What a model has beside its columns and its tree."""
    dates = {
        each.name for each in schema.features if each.type == "datetime" and not each.time_only
    }
    for feature in schema.date_parts or []:
        is_known = feature.part and feature == part_feature(feature.name, feature.part)
        if not is_known or feature.name not in dates:
            raise BadInput(f"{quoted(feature.name)} has no such part.", field="table.date_parts")
    if any(feature.part for feature in [schema.target, *schema.features]):
        raise BadInput("Only `date_parts` can have a `part`.", field="table.features")
    if schema.classes is not None and outcome.guess not in range(len(schema.classes)):
        raise BadInput("The `guess` must be the index of a class.", field="outcome.guess")
    DecisionRule.of(schema, int(outcome.guess))
    if (profile := outcome.profile) is not None:
        has_every_class = profile.answers.levels == list(range(len(schema.classes or [])))
        if len(profile.features) != len(schema.features) or not has_every_class:
            raise BadInput(
                "The profile must match the features and classes.", field="outcome.profile"
            )


def _check_shape(nodes: list[DocumentNode]) -> None:
    """A walk from the root must meet every node once, in order. That rules out cycles."""
    pending, met = [0], 0
    while pending:
        index = pending.pop()
        if index != met:
            raise _bad_node(index, f"is reached where node {met} belongs in preorder")
        node, met = nodes[index], met + 1
        if (node.left is None) != (node.right is None):
            raise _bad_node(index, "has only one child")
        for child in (node.right, node.left):
            if child is not None and child <= index:
                raise _bad_node(index, f"points back to node {child}, which makes a cycle")
            if child is not None and child >= len(nodes):
                raise _bad_node(index, f"has the child index {child}, past the last node")
            pending += [] if child is None else [child]
    if met < len(nodes):
        raise _bad_node(met, "cannot be reached from the root")


def _rises_below(indexes: list[int], count: int) -> bool:
    return all(one < two for one, two in pairwise([*indexes, count]))


def _value_problem(node: DocumentNode, schema: Schema, is_boosted: bool) -> str | None:
    if not node.values or len(node.values) != len(node.classes):
        return "needs one value for each of its classes"
    if not _rises_below(node.classes, schema.n_outputs):
        return "has class indexes out of order or out of range"
    if is_boosted:
        return "is boosted, so it has one value" if len(node.values) > 1 else None
    if schema.classes and (min(node.values) < 0 or abs(sum(node.values) - 1) > 1e-6):
        return "has probabilities that do not add up to 1"
    return None


def _count_problem(node: DocumentNode, root: DocumentNode, schema: Schema) -> str | None:
    if (bool(node.counts), node.mean is None) != (bool(root.counts), root.mean is None):
        return "must have `counts` or a `mean` just as the root has"
    if node.mean is not None if schema.classes else node.counts:
        return "has the `counts` or the `mean` of the other task"
    if len(node.counts) != len(node.counted_classes):
        return "needs one count for each of its counted classes"
    if not _rises_below(node.counted_classes, schema.n_outputs):
        return "has counted classes out of order or out of range"
    return None


def _split_problem(node: DocumentNode, schema: Schema) -> str | None:
    if node.left is None:
        has_split = node.feature is not None or node.threshold is not None or node.categories
        return "is a leaf, yet has a split" if has_split or node.gain else None
    if node.feature is None or node.feature >= len(schema.split_features):
        return "has a feature index out of range"
    feature = schema.split_features[node.feature]
    if node.threshold is not None and feature.type == "category":
        return "has a threshold on a category"
    if not _rises_below(node.categories, len(feature.categories)):
        return "has category indexes out of order or out of range"
    if node.threshold is None and node.shown_threshold is not None:
        return "shows a threshold that it does not have"
    if node.threshold is None and not node.categories and node.missing_left:
        return "sends both present and missing values left"
    return None
