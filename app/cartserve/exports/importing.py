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
from cartserve.model.date_parts import part_feature
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.model import Model
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Schema
from cartserve.model.tree import LEAF, Tree, split_kinds
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.params.base import Algorithm
from cartserve.reports.training import TrainingReport


def model_from(document: ModelDocument) -> Model:
    schema, report, algorithm = document.table, document.outcome, _algorithm_of(document)
    _check_schema(schema, report)
    _check_additions(schema, report)
    if document.nodes is not None:
        tree = _tree_from(document.nodes, schema, is_boosted=False)
        details = _details_from(document.nodes, tree, has_intervals=report.errors is not None)
        ensemble = Ensemble.mean_of(Trees.only(tree))
        return Model(algorithm, schema, report, int(tree.samples[0]), ensemble, details)
    trees, is_boosted = [], algorithm == "boosting"
    for number, nodes in enumerate(document.trees or []):
        try:
            trees.append(_tree_from(nodes, schema, is_boosted))
        except BadInput as error:
            raise BadInput(f"In tree {number}: {error.detail}", field=f"trees.{number}") from None
    joined = Trees.joined(trees)
    ensemble = _boosted_ensemble(document, joined) if is_boosted else Ensemble.mean_of(joined)
    return Model(algorithm, schema, report, document.rows or 0, ensemble)


def _algorithm_of(document: ModelDocument) -> Algorithm:
    """The algorithm that the document's fields are those of."""
    algorithm: Algorithm
    is_boosted = document.link is not None or document.base_scores is not None
    if document.nodes is not None and document.trees is None and not is_boosted:
        algorithm = "tree"
    elif document.nodes is None and document.trees is not None and document.rows is not None:
        algorithm = "boosting" if is_boosted else "forest"
    else:
        raise BadInput("Send either `nodes`, or `trees` and `rows`.", field="nodes")
    if document.algorithm not in (None, algorithm):
        raise BadInput(
            f"The `algorithm` is `{document.algorithm}`, but the fields are for `{algorithm}`.",
            field="algorithm",
        )
    return algorithm


def _boosted_ensemble(document: ModelDocument, trees: Trees) -> Ensemble:
    schema, report, link = document.table, document.outcome, document.link
    if link is None or (link == "softmax") != (schema.classes is not None):
        raise BadInput(
            "The `link` is `softmax` for classes, or else `identity`, `non_negative` or `log`.",
            field="link",
        )
    if len(document.base_scores or []) != schema.n_outputs:
        raise BadInput("`base_scores` needs one for each class, or just one.", field="base_scores")
    if report.errors is not None and report.errors.spread_curve is None:
        raise BadInput("Boosted `errors` need a `spread_curve`.", field="outcome.errors")
    ensemble = Ensemble(trees, False, np.array(document.base_scores), link)
    outputs = np.repeat(list(map(ensemble.output_of, range(len(trees)))), np.diff(trees.roots))
    if len(trees) % ensemble.n_scores or (trees.nodes.values.columns != outputs).any():
        raise BadInput(
            "Each round needs a tree for each class, in their order; of two, only for the second.",
            field="trees",
        )
    return ensemble


def _tree_from(nodes: list[DocumentNode], schema: Schema, is_boosted: bool) -> Tree:
    _check_shape(nodes)
    for index, node in enumerate(nodes):
        if (
            problem := _value_problem(node, schema, is_boosted)
            or _split_problem(node, schema)
            or _count_problem(node, nodes[0], schema)
        ):
            raise _bad_node(index, problem)
    right, threshold = _each(nodes, "right", np.int32), _each(nodes, "threshold", float, nan)
    category_starts, categories = _packed(nodes, "categories", np.int32)
    threshold[(right != LEAF) & np.isnan(threshold) & (np.diff(category_starts) == 0)] = inf
    return Tree(
        right=right,
        split_kind=split_kinds(right, threshold),
        feature=_each(nodes, "feature", np.int32),
        threshold=threshold,
        missing_left=_each(nodes, "missing_left", bool),
        category_starts=category_starts,
        categories=categories,
        samples=_each(nodes, "samples", np.int32),
        weight=_each(nodes, "weight", float),
        impurity=_each(nodes, "impurity", float),
        gain=_each(nodes, "gain", float),
        values=_value_table(nodes, "classes", "values", schema.n_outputs),
    )


def _details_from(nodes: list[DocumentNode], tree: Tree, has_intervals: bool) -> NodeDetails:
    observed = None
    if nodes[0].counts:
        observed = _value_table(nodes, "counted_classes", "counts", tree.values.n_outputs)
    elif nodes[0].mean is not None:
        observed = ValueTable.from_dense(_each(nodes, "mean", float)[:, None])
    scales = _each(nodes, "spread", float, nan) if has_intervals else None
    if scales is not None and np.isnan(scales).any():
        raise _bad_node(int(np.isnan(scales).argmax()), "needs a `spread`, to go with the `errors`")
    shown = _each(nodes, "shown_threshold", float, nan)
    return NodeDetails(np.where(np.isnan(shown), tree.threshold, shown), observed, scales)


def _each(nodes: list[DocumentNode], name: str, dtype: type, absent: float = LEAF) -> Any:
    """One field of every node, as an array."""
    cells = (getattr(node, name) for node in nodes)
    return np.array([absent if cell is None else cell for cell in cells], dtype=dtype)


def _packed(nodes: list[DocumentNode], name: str, dtype: type) -> tuple[Any, Any]:
    """Where each node's list of this name starts, and all those lists end to end."""
    runs = [getattr(node, name) for node in nodes]
    items: Any = np.array([item for run in runs for item in run], dtype=dtype)
    return offsets(np.array(list(map(len, runs)))), items


def _value_table(
    nodes: list[DocumentNode], columns: str, numbers: str, n_outputs: int
) -> ValueTable:
    starts, classes = _packed(nodes, columns, np.int32)
    return ValueTable(starts, classes, _packed(nodes, numbers, float)[1], n_outputs)


def _bad_node(index: int, problem: str) -> BadInput:
    return BadInput(f"Node {index} {problem}.", field=f"nodes.{index}")


def _check_schema(schema: Schema, report: TrainingReport) -> None:
    classes, score = schema.classes, report.score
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


def _check_additions(schema: Schema, report: TrainingReport) -> None:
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
    if schema.classes is not None and report.guess not in range(len(schema.classes)):
        raise BadInput("The `guess` must be the index of a class.", field="outcome.guess")
    DecisionRule.of(schema, int(report.guess))
    if (profile := report.profile) is not None:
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
