"""The tree as an ONNX graph, in doubles throughout."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from cartserve import __version__
from cartserve.errors import BadInput, quoted
from cartserve.exports.onnx_parts import Graph, Traced
from cartserve.exports.spellings import missing_spellings, spellings_by_code
from cartserve.model.answers import Answers
from cartserve.model.date_parts import part_values
from cartserve.model.model import Model
from cartserve.model.schema import label_text
from cartserve.model.tree import BY_PRESENCE, LEAF

_ML = "ai.onnx.ml"
_OUTPUTS = ("prediction", "probabilities")
_MOST_NUMBERS = 100_000_000
_BRANCH_LEQ = 0


def as_onnx(model: Model) -> bytes:
    """The tree finds each row's leaf, and the answers are looked up from that."""
    tree = model.tree
    # A single leaf reads no feature, but the graph needs one to know the number of rows.
    features = model.used_features or model.schema.features[:1]
    for feature in features:
        if feature.name in (*_OUTPUTS, ""):
            raise BadInput(
                f"ONNX cannot have an input named {quoted(feature.name)}. Rename the column.",
                column=feature.name,
            )
    if tree.leaf_count * tree.values.n_outputs > _MOST_NUMBERS:
        raise BadInput("This tree is too large for an ONNX file. Export `json`.", field="format")
    graph = Graph([feature.name for feature in features])
    leaf = _find_leaf(graph, model) if len(tree) > 1 else _only_leaf(graph, features[0].name)
    by_leaf = Answers(tree.values, tree.leaves, model.node_classes)
    answers = {"prediction": _labels(model.predictions(by_leaf), model.schema.label_type)}
    if model.schema.classes is not None:
        answers["probabilities"] = by_leaf.probabilities()
    outputs = []
    for name, table in answers.items():
        graph.nodes.append(helper.make_node("Gather", [graph.constant(table), leaf], [name]))
        kind = helper.np_dtype_to_tensor_dtype(table.dtype)
        outputs.append(helper.make_tensor_value_info(name, kind, ["N", *table.shape[1:]]))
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
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)],
        ir_version=10,
        producer_name="cartserve",
        producer_version=__version__,
    )
    return bytes(proto.SerializeToString())


def _labels(answers: list[Any], kind: type) -> np.ndarray:
    if kind is str:
        return np.array(list(map(label_text, answers)), dtype=object)
    return np.array(answers, dtype=kind)


def _only_leaf(graph: Graph, some_input: str) -> str:
    zero = numpy_helper.from_array(np.zeros(1, dtype=np.int64))
    return graph.add("ConstantOfShape", graph.add("Shape", some_input, end=1), value=zero)


def _find_leaf(graph: Graph, model: Model) -> str:
    """Every split becomes `column <= threshold`. A split of categories has a column of its own."""
    tree, schema = model.tree, model.schema
    splits, is_leaf = tree.splits, tree.right == LEAF
    columns: list[str] = []
    column_of = np.zeros(len(tree), dtype=np.int64)
    thresholds = tree.threshold.copy()
    for index in tree.used_features:
        feature, nodes = schema.split_features[index], np.flatnonzero(tree.feature == index)
        values = feature.name
        if feature.part is not None:
            values = part_values(feature.part, Traced(graph, values), Traced.floor).name
        elif feature.type == "number":
            values = _without_sentinels(graph, values, schema.sentinels_of(feature))
        if feature.type != "category":
            column_of[nodes] = len(columns)
            columns.append(values)
            continue
        spellings = {} if feature.part else spellings_by_code(feature)
        for node in nodes.tolist():
            column_of[node], thresholds[node] = len(columns), 0.5
            if feature.part is None:
                columns.append(_side_by_text(graph, model, node, spellings))
            else:
                columns.append(_side_by_code(graph, model, node, values))

    # ONNX numbers the splits and the leaves apart.
    number = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    left, right = splits + 1, tree.right[splits]
    leaf = graph.add(
        "TreeEnsemble",
        graph.add("Concat", *columns, axis=1),
        domain=_ML,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=column_of[splits].tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(splits), _BRANCH_LEQ, dtype=np.uint8)),
        nodes_splits=numpy_helper.from_array(thresholds[splits]),
        nodes_missing_value_tracks_true=tree.missing_left[splits].astype(int).tolist(),
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=[0] * tree.leaf_count,
        leaf_weights=numpy_helper.from_array(np.arange(tree.leaf_count, dtype=np.float64)),
    )
    flat = graph.add("Reshape", leaf, graph.constant(np.array([-1], dtype=np.int64)))
    return graph.add("Cast", flat, to=TensorProto.INT64)


def _side_by_text(graph: Graph, model: Model, node: int, spellings: dict[int, set[str]]) -> str:
    """0 for left, and 1 for right."""
    tree, feature = model.tree, model.schema.features[model.tree.feature[node]]
    sides = {text: 0 for code in tree.left_categories(node) for text in spellings[code]}
    sides |= dict.fromkeys(
        missing_spellings(model.schema, feature), int(not tree.missing_left[node])
    )
    texts = sorted(sides)
    side = graph.add(
        "LabelEncoder",
        feature.name,
        domain=_ML,
        keys_strings=texts,
        values_int64s=[sides[text] for text in texts],
        default_int64=int(tree.split_kind[node] != BY_PRESENCE),
    )
    return graph.add("Cast", side, to=TensorProto.DOUBLE)


def _side_by_code(graph: Graph, model: Model, node: int, codes: str) -> str:
    tree, feature = model.tree, model.schema.split_features[model.tree.feature[node]]
    sides = np.full(len(feature.categories) + 1, float(tree.split_kind[node] != BY_PRESENCE))
    sides[tree.left_categories(node)], sides[-1] = 0, not tree.missing_left[node]
    places = graph.add("Where", graph.add("IsNaN", codes), graph.constant(-1.0), codes)
    return graph.add(
        "Gather", graph.constant(sides), graph.add("Cast", places, to=TensorProto.INT64)
    )


def _without_sentinels(graph: Graph, column: str, sentinels: tuple[float, ...]) -> str:
    for sentinel in sentinels:
        matches = graph.add("Equal", column, graph.constant(sentinel))
        column = graph.add("Where", matches, graph.constant(np.nan), column)
    return column
