"""A model's nodes in the form that the walking kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartserve.basics.arrays import Ints, run_of_each_item
from cartserve.model.kernels.layout import HIGH_CODE, MISSING_BIT, NODE, PackedTrees
from cartserve.model.tree import LEAF
from cartserve.model.trees import Trees


def walked_nodes(trees: Trees, features: Sequence[int]) -> Any:
    """Make a `NODE` of each node, for a matrix that has a column for each of `features`."""
    source, splits = trees.nodes, trees.splits()
    nodes = np.zeros(len(source), dtype=NODE)
    nodes["threshold"], nodes["mask"] = source.threshold, source.missing_left * MISSING_BIT
    bits = 1 << np.minimum(source.categories, HIGH_CODE).astype(np.int64)
    np.bitwise_or.at(nodes["mask"], run_of_each_item(source.category_starts), bits)
    children = np.column_stack([trees.right_children(splits), splits + 1])
    nodes["children"][splits] = _inverted_at_leaves(children, trees)
    nodes["column"][splits] = np.searchsorted(features, source.feature[splits])
    return nodes


def pack_trees(trees: Trees, nodes: Any) -> PackedTrees:
    """Put the trees' `walked_nodes` together with their categories and values."""
    source = trees.nodes
    return PackedTrees(
        _inverted_at_leaves(trees.roots[:-1], trees),
        nodes,
        source.category_starts,
        source.categories.astype(np.int32, copy=False),
        source.values.starts,
        source.values.columns.astype(np.int32, copy=False),
        source.values.numbers,
    )


def _inverted_at_leaves(nodes: Ints, trees: Trees) -> Ints:
    return np.where(trees.nodes.right[nodes] == LEAF, ~nodes, nodes)
