"""The records that the walking kernels read. Filling them needs no Numba."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats, Ints

NODE = np.dtype(
    [
        # At a split of categories, its bits mark the codes that go left. NaN at a leaf.
        ("threshold", "f8"),
        ("right", "u4"),  # Among all nodes. A leaf is its own, and the left child is the next node.
        ("kind", "u4"),  # The column, above the flags.
    ]
)
MISSING_LEFT, IS_CATEGORY, COLUMN_SHIFT = 1, 2, 2
HIGH_CODE = 61
"""Codes from this one up share a bit, and are then looked up in the split's own list."""


class PackedTrees(NamedTuple):
    """The nodes of all trees, end to end, with their categories and their sparse values."""

    roots: Ints  # (n_trees + 1,)
    nodes: Any
    category_starts: Ints
    categories: Ints
    value_starts: Ints
    value_columns: Ints
    value_numbers: Floats


class Source(NamedTuple):
    """Where the cells lie, in an array of any memory order. One of its two forms is empty."""

    doubles: Floats
    singles: NDArray[np.float32]
    row_step: int
    offsets: Ints  # (n_columns,): of each column that the trees use, within a row.
