"""The tree as an ONNX graph, in doubles throughout."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from cartserve import __version__
from cartserve.errors import BadInput, quoted
from cartserve.exports.spellings import missing_spellings, spellings_by_code
from cartserve.model.answers import Answers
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
    graph = _Graph([feature.name for feature in features])
    leaf = _find_leaf(graph, model) if len(tree) > 1 else _only_leaf(graph, features[0].name)
    by_leaf = Answers(tree.values, tree.leaves)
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


class _Graph:
    def __init__(self, inputs: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in inputs):
            self._prefix += "_"

    def constant(self, array: Any) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _labels(answers: list[Any], kind: type) -> np.ndarray:
    if kind is str:
        return np.array(list(map(label_text, answers)), dtype=object)
    return np.array(answers, dtype=kind)


def _only_leaf(graph: _Graph, some_input: str) -> str:
    zero = numpy_helper.from_array(np.zeros(1, dtype=np.int64))
    return graph.add("ConstantOfShape", graph.add("Shape", some_input, end=1), value=zero)


def _find_leaf(graph: _Graph, model: Model) -> str:
    """Every split becomes `column <= threshold`. A split of categories has a column of its own."""
    tree, schema = model.tree, model.schema
    splits, is_leaf = tree.splits, tree.right == LEAF
    columns: list[str] = []
    column_of = np.zeros(len(tree), dtype=np.int64)
    thresholds = tree.threshold.copy()
    for index in tree.used_features:
        feature, nodes = schema.features[index], np.flatnonzero(tree.feature == index)
        if feature.type != "category":
            column_of[nodes] = len(columns)
            columns.append(_without_sentinels(graph, feature.name, schema.sentinels_of(feature)))
            continue
        spellings = spellings_by_code(feature)
        for node in nodes.tolist():
            sides = {text: 0 for code in tree.left_categories(node) for text in spellings[code]}
            sides |= dict.fromkeys(
                missing_spellings(schema, feature), int(not tree.missing_left[node])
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
            column_of[node], thresholds[node] = len(columns), 0.5
            columns.append(graph.add("Cast", side, to=TensorProto.DOUBLE))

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


def _without_sentinels(graph: _Graph, column: str, sentinels: tuple[float, ...]) -> str:
    for sentinel in sentinels:
        matches = graph.add("Equal", column, graph.constant(sentinel))
        column = graph.add("Where", matches, graph.constant(np.nan), column)
    return column
