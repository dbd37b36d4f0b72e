"""The records that the walking kernels read. Filling them needs no Numba."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints

NODE = np.dtype(
    [
        ("threshold", "f8"),  # NaN at a split of categories.
        ("mask", "i8"),
        ("children", "2i4"),  # Right, then left, among all nodes. A leaf's number is inverted.
        ("column", "i4"),
    ],
    align=True,
)
CELL = np.dtype([("value", "f8"), ("bit", "i8")])
HIGH_CODE = 61
"""Codes from this one up share a bit, and are then looked up in the split's own list."""
MISSING_BIT = 1 << (HIGH_CODE + 1)


class PackedTrees(NamedTuple):
    """The nodes of all trees, end to end, with their categories and their sparse values."""

    roots: Ints  # Inverted where the root is a leaf.
    nodes: Any
    category_starts: Ints
    categories: Ints
    value_starts: Ints
    value_columns: Ints
    value_numbers: Floats
