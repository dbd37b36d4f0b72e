"""A model's nodes in the form that the walking kernels take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartserve.basics.arrays import run_of_each_item
from cartserve.basics.float32 import shown_decimals
from cartserve.model.kernels.layout import (
    COLUMN_SHIFT,
    HIGH_CODE,
    IS_CATEGORY,
    MISSING_LEFT,
    NODE,
    PackedTrees,
)
from cartserve.model.tree import BY_CATEGORIES
from cartserve.model.trees import Trees


def walked_nodes(trees: Trees, features: Sequence[int]) -> Any:
    """Make a `NODE` of each node, for a matrix that has a column for each of `features`."""
    source, splits = trees.nodes, trees.splits()
    is_category = source.split_kind == BY_CATEGORIES
    bits = np.where(is_category, 0, source.threshold.view(np.int64))
    if len(source.categories):
        codes = np.minimum(source.categories, HIGH_CODE).astype(np.int64)
        np.bitwise_or.at(bits, run_of_each_item(source.category_starts), 1 << codes)
    nodes = np.zeros(len(source), dtype=NODE)
    nodes["threshold"], nodes["right"] = bits.view(np.float64), np.arange(len(source))
    nodes["right"][splits] = trees.right_children(splits)
    flags = source.missing_left[splits] * MISSING_LEFT | is_category[splits] * IS_CATEGORY
    nodes["kind"][splits] = (
        np.searchsorted(features, source.feature[splits]) << COLUMN_SHIFT | flags
    )
    return nodes


def for_shown_decimals(nodes: Any) -> Any:
    """Move the thresholds, so that a float32 goes the way of the decimal that it shows."""
    moved, is_number = nodes.copy(), nodes["kind"] & IS_CATEGORY == 0
    thresholds = nodes["threshold"][is_number]
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    below = np.nextafter(nearest, np.float32(-np.inf))
    moved["threshold"][is_number] = np.where(shown_decimals(nearest) <= thresholds, nearest, below)
    return moved


def pack_trees(trees: Trees, nodes: Any) -> PackedTrees:
    """Put the trees' `walked_nodes` together with their categories and values."""
    source = trees.nodes
    return PackedTrees(
        trees.roots,
        nodes,
        source.category_starts,
        source.categories.astype(np.int32, copy=False),
        source.values.starts,
        source.values.columns.astype(np.int32, copy=False),
        source.values.numbers,
    )
