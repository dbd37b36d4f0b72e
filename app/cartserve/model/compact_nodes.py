"""Store many nodes in less than half their room, and get every bit back.

What follows from the trees' shape is left out, and whole numbers take the narrowest type.
"""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Ints, offsets
from cartserve.basics.narrowing import narrowed, widened
from cartserve.model.tree import LEAF, Nodes

_AT_A_LEAF = {
    "right": LEAF,
    "feature": LEAF,
    "threshold": np.nan,
    "missing_left": False,
    "gain": 0.0,
}
_INDEXES = (
    "right",
    "feature",
    "samples",
    "categories",
    "category_counts",
    "value_counts",
    "value_columns",
)
_NUMBERS = ("threshold", "weight", "impurity", "gain", "value_numbers")


def compacted(nodes: Nodes) -> tuple[dict[str, Any], dict[str, int]]:
    """Give the arrays to store, and the decimal places of those that hold scaled numbers."""
    is_split = nodes.right != LEAF
    arrays: dict[str, Any] = {name: getattr(nodes, name)[is_split] for name in _AT_A_LEAF}
    arrays |= {
        "is_split": np.packbits(is_split),
        "samples": nodes.samples,
        "weight": nodes.weight,
        "impurity": nodes.impurity,
        "category_counts": np.diff(nodes.category_starts)[is_split],
        "categories": nodes.categories,
        "value_counts": np.diff(nodes.values.starts),
        "value_columns": nodes.values.columns,
        "value_numbers": nodes.values.numbers,
    }
    places = {}
    for name in _NUMBERS:
        arrays[name], places[name] = narrowed(arrays[name])
    return arrays | {name: _narrow(arrays[name]) for name in _INDEXES}, places


def expanded(stored: dict[str, Any], places: dict[str, int]) -> dict[str, Any]:
    """Give the arrays back with an item for each node, as earlier formats store them."""
    arrays = stored | {name: stored[name].astype(np.int32) for name in _INDEXES}
    arrays |= {name: widened(stored[name], places[name]) for name in _NUMBERS}
    n_nodes = len(arrays["samples"])
    splits = np.flatnonzero(np.unpackbits(arrays.pop("is_split"), count=n_nodes))
    for name, at_a_leaf in (_AT_A_LEAF | {"category_counts": 0}).items():
        by_node = np.full(n_nodes, at_a_leaf, dtype=arrays[name].dtype)
        by_node[splits] = arrays[name]
        arrays[name] = by_node
    arrays["category_starts"] = offsets(arrays.pop("category_counts"))
    arrays["value_starts"] = offsets(arrays.pop("value_counts"))
    return arrays


def _narrow(indexes: Ints) -> Any:
    return indexes.astype(np.min_scalar_type(int(indexes.max(initial=0))))
