"""A model as an ONNX graph, in doubles throughout."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from cartserve import __version__
from cartserve.basics.labels import label_text
from cartserve.errors import BadInput, quoted
from cartserve.exports.onnx_leaves import find_leaves
from cartserve.exports.onnx_parts import ML, Graph
from cartserve.model.decisions import SAME_COST, DecisionRule
from cartserve.model.links import LARGEST_LOG
from cartserve.model.model import Model
from cartserve.model.tree import LEAF

_OUTPUTS = ("prediction", "probabilities")
_MOST_NUMBERS = 100_000_000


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
    leaves = find_leaves(graph, model, features[0].name)
    if model.is_single_tree:
        predictions = _tree_predictions(graph, model, leaves)
    elif not model.ensemble.average:
        predictions = _decided(graph, model, _boosted_predictions(graph, model, leaves))
    else:
        predictions = _decided(graph, model, _forest_predictions(graph, model, leaves))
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
            TensorProto.STRING if feature.type == "category" else TensorProto.DOUBLE,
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
    by_leaf = model.node_predictions[model.tree.leaves]
    tables = {"prediction": _labels(model.labels_of(by_leaf), model.schema.label_type)}
    if model.schema.classes is not None:
        tables["probabilities"] = by_leaf.probabilities()
    leaf = graph.add("Reshape", leaves, graph.constant([-1]))
    return {
        name: graph.add("Gather", graph.constant(table), leaf) for name, table in tables.items()
    }


def _forest_predictions(graph: Graph, model: Model, leaves: str) -> str:
    nodes = model.trees.nodes
    by_leaf = nodes.values.dense(np.flatnonzero(nodes.right == LEAF))
    total = _sum_in_order(graph, graph.add("Gather", graph.constant(by_leaf), leaves))
    return graph.add("Div", total, graph.constant(float(len(model.trees))))


def _boosted_predictions(graph: Graph, model: Model, leaves: str) -> str:
    ensemble, nodes, n_outputs = model.ensemble, model.trees.nodes, model.schema.n_outputs
    steps = graph.add("Gather", graph.constant(nodes.values.numbers[nodes.right == LEAF]), leaves)
    by_round = graph.constant([-1, len(model.trees) // ensemble.n_scores, ensemble.n_scores])
    sums = _sum_in_order(graph, graph.add("Reshape", steps, by_round))
    sums = graph.add("Pad", sums, graph.constant([0, n_outputs - ensemble.n_scores, 0, 0]))
    scores = graph.add("Add", sums, graph.constant(ensemble.base_scores))
    if ensemble.link == "non_negative":
        return graph.add("Max", scores, graph.constant(0.0))
    if ensemble.link == "log":
        return graph.add("Exp", graph.add("Min", scores, graph.constant(LARGEST_LOG)))
    return graph.add("Softmax", scores, axis=1) if ensemble.link == "softmax" else scores


def _sum_in_order(graph: Graph, by_tree: str) -> str:
    """A running sum adds in the trees' order, as the server does."""
    running = graph.add("CumSum", by_tree, graph.constant(1))
    return graph.add("Gather", running, graph.constant(-1), axis=1)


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
