"""The records and bundles of arrays that kernels work on."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.model.arrays import Flags, Floats, Ints

Record = Any
Records = Any

CLASS_SHIFT, RANK_SHIFT = 26, 37
ROW_MASK = (1 << CLASS_SHIFT) - 1
CLASS_MASK = (1 << (RANK_SHIFT - CLASS_SHIFT)) - 1
MISSING_RANK = (1 << 26) - 1

GINI, ENTROPY, SQUARED_ERROR = range(3)
NO_SPLIT = -1
MOST_BUCKETS = 1 << 11
SMALL_BUCKET = 16
EXHAUSTIVE_LEVELS = 10
FREE_LEVELS = 4
"""A category with this many levels fits noise about as well as a number column does."""

ROUNDING = 1e-10
"""Relative slack where a gain meets a caller's bound, which was itself rounded."""


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


RULES = _record(
    criterion="i8",
    by_mean="?",  # Regression and two-class Gini need only a running sum.
    weighted="?",
    max_depth="i8",
    min_split="i8",
    min_leaf="i8",
    min_gain="f8",
    penalty="f8",
    entropy_scale="f8",
)

NODE = _record(
    start="i4",
    stop="i4",
    depth="i4",
    child="i4",  # The left child; the right one follows it.
    feature="i4",
    cut="i4",  # Numbers: where in the list the right side starts. Categories: levels on the left.
    low_row="i4",  # The rows on each side of the threshold.
    high_row="i4",
    classes="i2",
    missing_left="?",
    open="?",
    units="i8",
    sums="i8",
    weight="f8",
    mean="f8",
    impurity="f8",
    noise="f8",  # One row's worth of impurity, as a score.
    gain="f8",  # Until the search ends: the gain that a score of 1 stands for.
)

CANDIDATE = _record(
    merit="f8", margin="f8", score="f8", place="i8", feature="i8", cut="i8", missing_left="?"
)

BEST_FIRST, LARGEST_FIRST, LEFT_FIRST = range(3)
FRONTIER = _record(
    order="i8",  # Which waiting node is split next.
    waiting="i8",
    next_node="i8",
    splits_left="i8",
    parent="i8",  # The split under way; `child` is NO_SPLIT if there is none.
    child="i8",
)


class Matrix(NamedTuple):
    """A 2-D array in either memory order, so that one compiled version serves both."""

    cells: Floats
    row_step: int
    column_step: int


class Work(NamedTuple):
    """What all threads share while one tree grows. Arrays after `lists` go by row or column."""

    rules: Records
    nodes: Records
    lists: Ints
    targets: Floats
    weights: Floats
    units: Ints
    sums: Ints
    goes_left: Flags
    is_category: Flags
    distinct: Ints
    places: Ints
    entropy_terms: Ints


class SortSpace(NamedTuple):
    values: Floats
    items: Ints
    spare_values: Floats
    spare_items: Ints
    buckets: Ints
    bucket_ends: Ints
    bucket_ranks: Ints
    pending: Ints


class Tally(NamedTuple):
    """Units by class. `present` lists the node's classes, so that absent ones cost nothing."""

    total: Ints
    left: Ints
    present: Ints


class Levels(NamedTuple):
    """A category column at one node. Level `i` owns cells `starts[i]:starts[i + 1]`."""

    rows: Ints
    units: Ints
    starts: Ints
    cell_class: Ints
    cell_amount: Ints
    plan: Ints
    on_left: Flags
    best_left: Flags
    direction: Floats


class Scratch(NamedTuple):
    """One thread's own space."""

    spare: Ints
    tally: Tally
    levels: Levels
    sort: SortSpace
