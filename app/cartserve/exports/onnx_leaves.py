"""The part of an ONNX graph that finds each row's leaf in each tree."""

from functools import cache

import numpy as np
from onnx import TensorProto, numpy_helper

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.words import words_of
from cartserve.errors import BadInput
from cartserve.exports.onnx_parts import ML, Graph, Traced
from cartserve.exports.onnx_texts import look_up_texts, pattern_for, spellings_of
from cartserve.exports.spellings import missing_spellings, spellings_by_code
from cartserve.model.clocks import offset_changes
from cartserve.model.date_parts import part_values
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import BY_PRESENCE, LEAF, Tree

_BRANCH_LEQ = 0
_UNUSED_LEAVES = 2
"""Up to 1.23, ONNX Runtime takes a root for a leaf if its two children have the same number, though
one is a split. With these before them, the leaves' numbers stay ahead of the splits'."""
_MOST_SIDES = 20_000_000
_UNSEEN, _MISSING = -2, -1
"""The last two rows of a table of sides."""


class Inputs:
    """Each feature's numbers or codes in a graph. They are added to it when first asked for."""

    def __init__(self, graph: Graph, schema: Schema, some_name: str) -> None:
        self.graph, self.schema, self.some_name = graph, schema, some_name
        self._added: dict[int, str] = {}
        self._n_rows: str | None = None
        self._spellings = cache(lambda column: spellings_of(schema.features[column].words or []))

    def __getitem__(self, index: int) -> str:
        if index not in self._added:
            feature = self.schema.split_features[index]
            if feature.word is not None:
                self._added[index] = self._flags_of(
                    feature.word, self.schema.index_of(feature.name)
                )
            else:
                read = _codes_of if feature.is_read_as_text else _numbers_of
                self._added[index] = read(self.graph, self.schema, feature)
        if self._n_rows is None:
            return self._added[index]
        is_flat = self.schema.split_features[index].is_read_as_text
        shape = [self._n_rows] if is_flat else [self._n_rows, self.graph.constant([1])]
        return self.graph.add(
            "Expand", self._added[index], self.graph.add("Concat", *shape, axis=0)
        )

    def _flags_of(self, word: str, column: int) -> str:
        """Shape (N, 1). A cell that stands for missing contains no word."""
        graph, feature = self.graph, self.schema.features[column]
        pattern = pattern_for(word, self._spellings(column))
        found = graph.add("RegexFullMatch", feature.name, pattern=pattern)
        if any(word in words_of(text) for text in missing_spellings(self.schema, feature)):
            codes = graph.add(
                "Reshape", _codes_of(graph, self.schema, feature), graph.constant([-1, 1])
            )
            is_missing = graph.add("Equal", codes, graph.constant(_MISSING))
            found = graph.add("And", found, graph.add("Not", is_missing))
        return graph.add("Cast", found, to=TensorProto.DOUBLE)

    def wait_for(self, tensor: str) -> None:
        """Make later uses depend on it. Otherwise a runtime may hold all trees at once."""
        self._n_rows = self.graph.add("Shape", tensor, end=1)


def find_leaves(inputs: Inputs, trees: list[Tree]) -> str:
    """Shape (N, n_trees). The leaves of all these trees are numbered together, in order."""
    graph, firsts = inputs.graph, np.cumsum([0, *(tree.leaf_count for tree in trees[:-1])])
    if any(len(tree) > 1 for tree in trees):
        found = graph.add("Cast", _walk(inputs, trees), to=TensorProto.INT64)
        return graph.add("Add", found, graph.constant(firsts))
    n_rows = graph.add("Shape", inputs.some_name, end=1)
    shape = graph.add("Concat", n_rows, graph.constant([len(trees)]), axis=0)
    return graph.add("Expand", graph.constant(firsts), shape)


def _walk(inputs: Inputs, all_trees: list[Tree]) -> str:
    """Each of these trees gives its own leaf's number. A tree that is one leaf is left at 0."""
    numbers = [number for number, tree in enumerate(all_trees) if len(tree) > 1]
    graph, trees = inputs.graph, [all_trees[number] for number in numbers]
    sizes = np.array(list(map(len, trees)))
    roots = sizes.cumsum() - sizes
    is_leaf = np.concatenate([tree.right == LEAF for tree in trees])
    splits = np.flatnonzero(~is_leaf)
    left = splits + 1
    right = np.concatenate(
        [root + tree.right[tree.splits] for root, tree in zip(roots, trees, strict=True)]
    )
    # ONNX numbers the splits and the leaves apart.
    number = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    number[is_leaf] += _UNUSED_LEAVES
    n_leaves = [tree.leaf_count for tree in trees]
    matrix, columns, thresholds = _as_comparisons(inputs, trees)
    return graph.add(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=len(all_trees),
        tree_roots=number[roots].tolist(),
        nodes_featureids=columns.tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(splits), _BRANCH_LEQ, dtype=np.uint8)),
        nodes_splits=numpy_helper.from_array(thresholds),
        nodes_missing_value_tracks_true=[
            int(each) for tree in trees for each in tree.missing_left[tree.splits]
        ],
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=np.repeat([0, *numbers], [_UNUSED_LEAVES, *n_leaves]).tolist(),
        leaf_weights=numpy_helper.from_array(
            np.concatenate([np.zeros(_UNUSED_LEAVES), *map(np.arange, n_leaves)])
        ),
    )


def _as_comparisons(inputs: Inputs, trees: list[Tree]) -> tuple[str, Ints, Floats]:
    """A matrix, and for each split of all trees a column of it and a threshold.

    Each different split of categories has a column of its own, with 0 for left and 1 for right.
    """
    graph, schema = inputs.graph, inputs.schema
    splits = [(tree, node) for tree in trees for node in tree.splits.tolist()]
    features = np.concatenate([tree.feature[tree.splits] for tree in trees])
    thresholds = np.concatenate([tree.threshold[tree.splits] for tree in trees])
    columns, blocks, width = np.empty(len(splits), dtype=np.int64), [], 0
    for index in np.unique(features).tolist():
        feature, places = schema.split_features[index], np.flatnonzero(features == index)
        if not feature.is_read_as_text:
            blocks.append(inputs[index])
            columns[places], width = width, width + 1
            continue
        if len(places) * (len(feature.categories) + 2) > _MOST_SIDES:
            raise BadInput("This model has too many splits of categories for ONNX.", field="format")
        sides = np.empty((len(places), len(feature.categories) + 2), dtype=np.uint8)
        for own, (tree, node) in zip(sides, (splits[place] for place in places), strict=True):
            if feature.ordered:  # A value outside the order goes with the gaps.
                own[:] = np.arange(len(own)) > tree.threshold[node]
                own[_UNSEEN] = not tree.missing_left[node]
            else:
                own[:] = tree.split_kind[node] != BY_PRESENCE
                own[tree.left_categories(node)] = 0
            own[_MISSING] = not tree.missing_left[node]
        distinct, column_of_split = np.unique(sides, axis=0, return_inverse=True)
        taken = graph.add("Gather", graph.constant(distinct.T), inputs[index])
        blocks.append(graph.add("Cast", taken, to=TensorProto.DOUBLE))
        columns[places], thresholds[places] = width + column_of_split.ravel(), 0.5
        width += len(distinct)
    return graph.add("Concat", *blocks, axis=1), columns, thresholds


def _numbers_of(graph: Graph, schema: Schema, feature: Feature) -> str:
    """Shape (N, 1)."""
    column = feature.name
    clock = next(each.clock for each in schema.features if each.name == column)
    if clock is not None and clock.zone is not None:
        column = _on_clock(graph, column, clock.zone)
    if feature.part is not None:
        return str(part_values(feature.part, Traced(graph, column), Traced.floor).name)
    for sentinel in schema.sentinels_of(feature):
        matches = graph.add("Equal", column, graph.constant(sentinel))
        column = graph.add("Where", matches, graph.constant(np.nan), column)
    return column


def _on_clock(graph: Graph, instants: str, zone: str) -> str:
    """Add the zone's offset to each time in UTC. It is found by bisection."""
    changes, offsets = offset_changes(zone)
    n_steps = len(changes).bit_length()
    starts = np.concatenate([[-np.inf], changes, np.full(2**n_steps, np.inf)])
    table, place = graph.constant(starts), graph.constant(0)
    for step in reversed(range(n_steps)):
        further = graph.add("Add", place, graph.constant(2**step))
        has_begun = graph.add("GreaterOrEqual", instants, graph.add("Gather", table, further))
        place = graph.add("Where", has_begun, further, place)
    return graph.add("Add", instants, graph.add("Gather", graph.constant(offsets), place))


def _codes_of(graph: Graph, schema: Schema, feature: Feature) -> str:
    """Shape (N,)."""
    if feature.part is not None:
        levels = _numbers_of(graph, schema, feature)
        levels = graph.add(
            "Where", graph.add("IsNaN", levels), graph.constant(float(_MISSING)), levels
        )
        codes = graph.add("Cast", levels, to=TensorProto.INT64)
    else:
        by_text = {
            text: code for code, texts in spellings_by_code(feature).items() for text in texts
        }
        by_text |= dict.fromkeys(missing_spellings(schema, feature), _MISSING)
        codes = look_up_texts(graph, feature, by_text, _UNSEEN)
    return graph.add("Reshape", codes, graph.constant([-1]))
