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


STEP = np.dtype(
    [
        ("line", "u4"),
        # A row passes the test if `(byte & mask) + shift <= limit`, where sums wrap round.
        ("mask", "u1"),
        ("shift", "u1"),
        ("limit", "u1"),
        # A row at `place` that passes goes to `left_place`. The others stay, which is to go right.
        ("place", "u1"),
        ("left_place", "u1"),
    ],
    align=True,
)
EDGES_PER_LINE, MISSING_BYTE, LEVELS_PER_LINE = 254, 255, 8
MOST_SWEPT_LEAVES = 256


class Sweeps(NamedTuple):
    """The *crowns* of some trees, as steps that each test one byte of a row.

    The crown of a small tree is all of it. That of a large one is the splits that many rows come
    to, and rows walk on from its leaves.

    A *scale* is a column with the `edges` that the trees cut it at. It gives one or more *lines*,
    each with a byte for every row. For a number, the byte counts the line's edges below it. For a
    category, the edges are the levels that splits list, and the byte has a bit for each.

    A row's *place* in a tree is the number of the last leaf that it may still reach.
    """

    scale_kinds: Ints  # (n_scales,): the column, above `IS_CATEGORY`, as in a node's `kind`.
    edge_starts: Ints  # (n_scales + 1,)
    edges: Floats  # Rising in each scale. A category's gap is a level, at infinity.
    line_starts: Ints  # (n_scales + 1,)
    step_starts: Ints  # (n_trees + 1,)
    steps: Any  # Of STEP, with parents first.
    leaf_starts: Ints  # (n_trees + 1,)
    leaf_nodes: Ints
    leaf_numbers: Floats  # Empty, unless each crown is a whole tree that adds to one output.
    are_whole: bool


class Source(NamedTuple):
    """Where the cells lie, in an array of any memory order. One of its two forms is empty."""

    doubles: Floats
    singles: NDArray[np.float32]
    row_step: int
    offsets: Ints  # (n_columns,): of each column that the trees use, within a row.


class SparseSource(NamedTuple):
    """The arrays of a `SparseMatrix`, whose values are the source's `doubles`."""

    starts: Ints
    columns: Ints
    place_of_column: Ints  # Among the columns that the trees use, or -1.
