"""The bits of an entry, and the records and arrays that the sort works on."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints

Record = Any
Records = Any

# The bits of an entry, from the lowest: 26 for the row, 11 for the class, and 26 for the rank.
CLASS_SHIFT, RANK_SHIFT = 26, 37
ROW_MASK = (1 << CLASS_SHIFT) - 1
CLASS_MASK = (1 << (RANK_SHIFT - CLASS_SHIFT)) - 1
MISSING_RANK = (1 << 26) - 1

LEFT_OUT = -1
"""Stands in place of the class of a row that a tree does not learn from."""

MOST_BUCKETS = 1 << 11
SMALL_BUCKET = 16
"""A bucket of at most this many values is sorted by insertion."""


def record_type(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


COLUMN_INFO = record_type(
    is_category="?",
    tie_rank="i8",  # Of two columns with equally good splits, the lower wins.
    direction="i8",  # 1 if the mean may only rise with it, and -1 if it may only fall.
    is_part="?",  # A part of a date, or a word.
    is_word="?",
    is_hidden="?",  # A category that is not split on, since its words do as well.
    is_derived="?",  # A part that follows from its column's own cell.
    slot="i8",  # Its place among the dense columns, or SPARSE.
    start="i8",  # Of its entries, among those of all dense columns or of all sparse ones.
    stop="i8",
    # The sort fills in the rest.
    stand_in="i8",  # Of a sparse column: which of its entries stands for the usual value.
    n_missing="i8",
    n_distinct="i8",
    low="f8",
    high="f8",
    is_whole="?",
)
SPARSE = -1


class FlatMatrix(NamedTuple):
    """A sparse matrix, or a 2-D array in either memory order. One compiled version serves all."""

    cells: Floats
    row_step: int
    column_step: int
    row_starts: Ints  # These two are a `SparseMatrix`'s, and otherwise empty.
    columns: Ints


class SortSpace(NamedTuple):
    """`values` are sorted, and `items` move with them. The rest is scratch space."""

    values: Floats
    items: Ints
    spare_values: Floats
    spare_items: Ints
    bucket_of_value: Ints
    bucket_ends: Ints  # (MOST_BUCKETS,)
    bucket_ranks: Ints  # (MOST_BUCKETS,)
    unsorted_starts: Ints  # A stack of the buckets that are still too large.
    unsorted_stops: Ints


class CellsByRow(NamedTuple):
    """The unusual cells of all sparse columns. Row `i` owns `cells[starts[i]:starts[i + 1]]`."""

    starts: Ints
    cells: Ints


MOST_BINS = 255
"""For present values. A column's missing values take the bin after its last."""
OTHER_LEVELS = 0
"""The bin of a category's levels that have none of their own in this column. It goes right."""


COARSE_COLUMN = record_type(
    feature="i8",
    n_bins="i8",
    is_category="?",
    direction="i8",  # Of a monotonic constraint.
    first_cell="i8",  # Where its bins start in a histogram.
)
