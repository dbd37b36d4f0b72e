"""The bits of an entry, and the records and arrays that the sort works on."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints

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
    is_date_part="?",
    # The sort fills in the rest.
    n_missing="i8",
    n_distinct="i8",
    low="f8",
    high="f8",
    is_whole="?",
)


class Matrix(NamedTuple):
    """A 2-D array in either memory order, so that one compiled version serves both."""

    cells: Floats
    row_step: int
    column_step: int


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


class Ranks(NamedTuple):
    """The sort by row, for trees that sort a node's few drawn columns anew. Otherwise it is empty.

    A *flag* is a column of two values, of which one is rare, and with none missing.
    """

    by_row: Ints  # (n_features, n_rows): missing values have the rank `n_distinct`.
    rare_rank: Ints  # (n_features,): of a flag's rare value, or else NO_FLAG.
    rare_bits: Bytes  # (n_features, bytes): a bit for each row that has that value.
    rare_starts: Ints  # (n_features + 1,)
    rare_rows: Ints  # The rows that have each flag's rare value.


NO_FLAG = -1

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
