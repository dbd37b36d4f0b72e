"""A model as an ONNX graph, in doubles throughout."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from cartserve import __version__
from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.errors import BadInput, quoted
from cartserve.exports.onnx_leaves import Inputs, find_leaves
from cartserve.exports.onnx_parts import ML, Graph
from cartserve.model.decisions import SAME_COST, DecisionRule
from cartserve.model.leaves import MOST_TERMS, LinearLeaves
from cartserve.model.links import LARGEST_LOG
from cartserve.model.model import Model
from cartserve.model.tree import BY_CATEGORIES, Tree

_OUTPUTS = ("prediction", "probabilities")
_MOST_NUMBERS = 100_000_000
_NUMBERS_PER_ROW = 64
"""Trees are walked in groups that hold about so many numbers for each row, to bound memory."""


def as_onnx(model: Model) -> bytes:
    # A single leaf reads no feature, but the graph needs one to know the number of rows.
    features = model.used_features or model.schema.features[:1]
    for feature in features:
        if feature.name in (*_OUTPUTS, ""):
            raise BadInput(
                f"ONNX cannot have an input named {quoted(feature.name)}. Rename the column.",
                column=feature.name,
            )
    schema = model.schema
    numbers_per_leaf = schema.n_outputs if model.ensemble.average else 1
    if model.size.leaves * numbers_per_leaf > _MOST_NUMBERS:
        raise BadInput("This model is too large for an ONNX file. Export `json`.", field="format")
    graph = Graph([feature.name for feature in features])
    cells = Inputs(graph, schema, features[0].name)
    if isinstance(leaves := model.ensemble.leaves, LinearLeaves):
        predictions = {"prediction": _linear_predictions(cells, model.tree, leaves)}
    elif model.is_single_tree:
        predictions = _tree_predictions(graph, model, find_leaves(cells, [model.tree]))
    elif not model.ensemble.average:
        predictions = _decided(graph, model, _boosted_predictions(cells, model))
    else:
        predictions = _decided(graph, model, _forest_predictions(cells, model))
    forms: dict[str, tuple[int, list[str | int]]] = {
        "prediction": (
            helper.np_dtype_to_tensor_dtype(_labels([], schema.label_type).dtype),
            ["N"],
        ),
        "probabilities": (TensorProto.DOUBLE, ["N", schema.n_outputs]),
    }
    graph.nodes += [
        helper.make_node("Identity", [found], [name]) for name, found in predictions.items()
    ]
    outputs = [helper.make_tensor_value_info(name, *forms[name]) for name in predictions]
    inputs = [
        helper.make_tensor_value_info(
            feature.name,
            TensorProto.STRING if feature.is_read_as_text else TensorProto.DOUBLE,
            ["N", 1],
        )
        for feature in features
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="cartserve",
        producer_version=__version__,
    )
    return bytes(proto.SerializeToString())


def _labels(predictions: list[Any], kind: type) -> np.ndarray:
    if kind is str:
        return np.array(list(map(label_text, predictions)), dtype=object)
    return np.array(predictions, dtype=kind)


def _tree_predictions(graph: Graph, model: Model, leaves: str) -> dict[str, str]:
    """They are looked up by the leaf."""
    by_leaf = model.single_tree.node_predictions[model.tree.leaves]
    tables = {"prediction": _labels(model.labels_of(by_leaf), model.schema.label_type)}
    if model.schema.classes is not None:
        tables["probabilities"] = by_leaf.probabilities()
    leaf = graph.add("Reshape", leaves, graph.constant([-1]))
    return {
        name: graph.add("Gather", graph.constant(table), leaf) for name, table in tables.items()
    }


def _linear_predictions(cells: Inputs, tree: Tree, formulas: LinearLeaves) -> str:
    """Each row looks up its leaf's formula, and then the cells that this names."""
    graph, used = cells.graph, np.unique(formulas.terms()[0]).tolist()
    leaves = find_leaves(cells, [tree])

    def of_leaf(by_node: np.ndarray) -> str:
        return graph.add("Gather", graph.constant(by_node[tree.leaves]), leaves)

    def held(values: str, lows: Floats, highs: Floats) -> str:
        return graph.add("Min", graph.add("Max", values, of_leaf(lows)), of_leaf(highs))

    total = of_leaf(formulas.intercepts)
    matrix = graph.add("Concat", *(cells[index] for index in used), axis=1) if used else None
    for term in range(MOST_TERMS if used else 0):
        columns = of_leaf(np.searchsorted(used, formulas.features[:, term]))
        values = graph.add("GatherElements", str(matrix), columns, axis=1)
        values = graph.add(
            "Where", graph.add("IsNaN", values), of_leaf(formulas.fills[:, term]), values
        )
        values = held(values, formulas.lows[:, term], formulas.highs[:, term])
        total = graph.add("Add", total, graph.add("Mul", of_leaf(formulas.slopes[:, term]), values))
    return graph.add("Reshape", held(total, formulas.least, formulas.most), graph.constant([-1]))


def _forest_predictions(cells: Inputs, model: Model) -> str:
    graph, total = cells.graph, None
    for trees in _groups(model, 1, model.schema.n_outputs):
        by_leaf = np.concatenate([tree.values.dense(tree.leaves) for tree in trees])
        by_tree = graph.add("Gather", graph.constant(by_leaf), find_leaves(cells, trees))
        total = _add_in_order(graph, total, by_tree)
        cells.wait_for(total)
    sums = graph.add("Squeeze", str(total), graph.constant([1]))
    return graph.add("Div", sums, graph.constant(float(len(model.trees))))


def _boosted_predictions(cells: Inputs, model: Model) -> str:
    graph, ensemble, n_outputs, total = cells.graph, model.ensemble, model.schema.n_outputs, None
    for trees in _groups(model, ensemble.n_scores, 1):
        by_leaf = np.concatenate([tree.values.numbers[tree.leaves] for tree in trees])
        steps = graph.add("Gather", graph.constant(by_leaf), find_leaves(cells, trees))
        by_round = graph.constant([-1, len(trees) // ensemble.n_scores, ensemble.n_scores])
        total = _add_in_order(graph, total, graph.add("Reshape", steps, by_round))
        cells.wait_for(total)
    sums = graph.add("Squeeze", str(total), graph.constant([1]))
    sums = graph.add("Pad", sums, graph.constant([0, n_outputs - ensemble.n_scores, 0, 0]))
    scores = graph.add("Add", sums, graph.constant(ensemble.base_scores))
    if ensemble.link == "non_negative":
        return graph.add("Max", scores, graph.constant(0.0))
    if ensemble.link == "log":
        return graph.add("Exp", graph.add("Min", scores, graph.constant(LARGEST_LOG)))
    return graph.add("Softmax", scores, axis=1) if ensemble.link == "softmax" else scores


def _groups(model: Model, multiple_of: int, numbers_per_leaf: int) -> Iterator[list[Tree]]:
    """Each split of categories takes a number for each row too."""
    group, n_numbers = [], 0
    for tree in model.trees:
        group.append(tree)
        n_numbers += numbers_per_leaf + int(np.count_nonzero(tree.split_kind == BY_CATEGORIES))
        if n_numbers >= _NUMBERS_PER_ROW and len(group) % multiple_of == 0:
            yield group
            group, n_numbers = [], 0
    if group:
        yield group


def _add_in_order(graph: Graph, total: str | None, by_tree: str) -> str:
    """A running sum adds in the trees' order, as the server does. Shape (N, 1, n_outputs)."""
    terms = by_tree if total is None else graph.add("Concat", total, by_tree, axis=1)
    running = graph.add("CumSum", terms, graph.constant(1))
    return graph.add("Gather", running, graph.constant([-1]), axis=1)


def _decided(graph: Graph, model: Model, predictions: str) -> dict[str, str]:
    """`predictions` has the shape (N, n_outputs)."""
    if model.schema.classes is None or model.rule is None:
        return {"prediction": graph.add("Reshape", predictions, graph.constant([-1]))}
    labels = graph.constant(_labels(model.schema.classes, model.schema.label_type))
    return {
        "prediction": graph.add("Gather", labels, _decide(graph, model.rule, predictions)),
        "probabilities": predictions,
    }


def _decide(graph: Graph, rule: DecisionRule, shares: str) -> str:
    if rule.threshold is not None and rule.positive is not None:
        share = graph.add("Gather", shares, graph.constant(rule.positive), axis=1)
        is_flagged = graph.add("GreaterOrEqual", share, graph.constant(float(rule.threshold)))
        return graph.add(
            "Where", is_flagged, graph.constant(rule.positive), graph.constant(1 - rule.positive)
        )
    if rule.costs is not None:
        costs = graph.add("MatMul", shares, graph.constant(rule.costs))
        least = graph.add("ReduceMin", costs, graph.constant([1]))
        is_cheapest = graph.add(
            "LessOrEqual", costs, graph.add("Mul", least, graph.constant(1 + SAME_COST))
        )
        shares = graph.add("Where", is_cheapest, shares, graph.constant(-1.0))
    return graph.add("ArgMax", shares, axis=1, keepdims=0)
