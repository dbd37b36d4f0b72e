"""The records and bundles of arrays that kernels work on."""

from typing import NamedTuple

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints
from cartserve.basics.bounds import MOST_ROWS
from cartserve.training.sorting.kernels.layout import (
    ROW_MASK,
    CellsByRow,
    FlatMatrix,
    Records,
    SortSpace,
    record_type,
)

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)
SQUARED_LOSS_OF_NUMBERS, POISSON_LOSS, ABSOLUTE_LOSS = range(3)
SQUARED_LOSS_OF_SHARES, LOG_LOSS, COST_WEIGHTED_LOSS = range(3, 6)

NO_NODE = NO_FEATURE = ALONE = -1


STAND_IN = ROW_MASK
"""In a node's list of entries, the row of the one that stands for all its usual rows."""
NO_STAND_IN = MOST_ROWS
"""As its place in such a list, this lies after all entries."""

EXHAUSTIVE_LEVELS = 10
"""Up to this many levels, every subset can be tried."""

ROUNDING = 1e-10
"""Relative slack where a gain meets a caller's bound, which was itself rounded."""


SETTINGS = record_type(
    criterion="i8",
    is_regression="?",
    by_mean="?",  # Regression and two-class Gini need only a running sum of the targets.
    is_weighted="?",
    max_depth="i8",
    min_samples_split="i8",
    min_samples_leaf="i8",
    min_weight_fraction_leaf="f8",
    min_impurity_decrease="f8",
    category_penalty="f8",
    max_features="i8",  # If it is under their number, the tree must grow on one thread.
    small_node_rows="i8",  # Nodes up to this size take `search_small_node`.
    most_linked_rows="i8",  # Nodes up to this size find their sparse columns' entries by row.
    seed="i8",
    entropy_scale="f8",
)

NODE = record_type(
    start="i4",
    stop="i4",
    depth="i4",
    left_child="i4",  # The right child's record follows the left one's.
    seed="i8",  # It follows from the path to the node, so the order of growing cannot show.
    # The split.
    feature="i4",
    split_position="i4",  # Of a number: the first of the node's entries that goes right.
    row_below="i4",  # Of a number: the rows on each side of the threshold.
    row_above="i4",
    n_left_levels="i4",  # Of a category. It is 0 where present is parted from missing.
    missing_left="?",
    # What the node's rows hold.
    can_split="?",
    n_classes="i2",
    int_weight="i8",
    int_target_sum="i8",  # Of two classes, the second counts as 1.
    class_terms="i8",  # The sum of `class_term` over the classes.
    int_loss="i8",  # Under absolute error.
    weight="f8",
    mean="f8",  # Under absolute error, the median.
    target_step="f8",  # What 1 stands for in an integer target.
    impurity="f8",
    proxy_of_one_row="f8",  # One row's worth of impurity.
    gain_per_proxy="f8",
    gain="f8",
)

SPLIT_INFO = record_type(
    proxy="f8",
    penalized_proxy="f8",  # Less the `category_penalty`. Columns compete by this.
    rank_gap="f8",  # Between the two sides, as a share of the column's ranks.
    tie_rank="i8",
    feature="i8",
    split_position="i8",
    missing_left="?",
)

RUNG = record_type(  # One distinct target of a node, in a list that is linked both ways.
    below="i4", above="i4", int_weight="i8", int_sum="i8", value="f8"
)
SIDE = record_type(int_loss="i8", median="f8")

BEST_FIRST, LARGEST_FIRST, LEFT_FIRST = range(3)
FRONTIER = record_type(
    order="i8",  # Which waiting node is split next.
    n_waiting="i8",
    next_free_node="i8",
    splits_left="i8",
    parent="i8",  # The split under way. `left_child` is NO_NODE if there is none.
    left_child="i8",
)


class Growth(NamedTuple):
    """What all threads share while one tree grows.

    The tree learns from `n_samples` of the table's `n_rows` rows.
    """

    settings: Records  # One SETTINGS.
    nodes: Records  # (2 * most leaves,) of NODE
    columns: Records  # (n_features,) of COLUMN_INFO
    entries: Ints  # (n_dense, n_samples), or without samples where a `Listing` has ranks.
    samples: Ints  # (n_samples,): entries without a rank, which only list each node's rows.
    # Under absolute error, they lie in order of target.
    targets: Floats  # (n_rows,)
    weights: Floats  # (n_rows,), or empty where all are 1
    int_weights: Ints  # Like `weights`.
    int_targets: Ints  # (n_rows,): weight times target, or its rank. Empty in classification.
    goes_left: Bytes  # A bit for each row, so that even millions stay in the cache.
    entropy_table: Ints  # (n_rows + 1,): c log c for each count. Empty for other criteria.


class ClassTally(NamedTuple):
    """Integer weights by class, each of shape (n_classes,), and all 0 between nodes."""

    total: Ints
    left: Ints
    present: Ints  # Lists the node's classes, so that absent ones cost nothing.


class Levels(NamedTuple):
    """A category column at one node, with a bin for each class in each level.

    Level `i` owns the bins `bin_starts[i]:bin_starts[i + 1]`. Where `by_mean` is set, it has
    just one, for the sum of its targets.
    """

    n_samples: Ints  # (n_levels,)
    int_weight: Ints  # (n_levels,)
    bin_starts: Ints  # (n_levels + 1,)
    bin_class: Ints  # (n_bins,)
    bin_sum: Ints  # (n_bins,)
    latest_bin: Ints  # (n_classes,)
    moves: Ints  # The levels to move to the other side, one after another.
    on_left: Flags  # (n_levels,)
    best_on_left: Flags  # (n_levels,)
    direction: Floats  # (n_classes,): levels are ordered by their class shares along this.
    sort: SortSpace


class MedianSpace(NamedTuple):
    """For absolute error."""

    rungs: Records  # (2, n_rows + 2) of RUNG: the node's, and a copy to take rows out of.
    rung_of_row: Ints  # (n_rows,)
    sides: Records  # (2, n_rows) of SIDE: what is left as rows go from the one end, and the other.


class Listing(NamedTuple):
    """For listing a node's entries anew: in sparse columns, and in dense ones that have ranks."""

    ranks: Ints  # (n_dense, n_rows), or empty.
    sparse_entries: Ints
    by_row: CellsByRow
    # The rest is one thread's own. An array with a *stamp* keeps the latest one in its last cell.
    entries: Ints  # (2 * n_rows + 4,): two halves, each with room for one column's at one node.
    digit_counts: Ints
    marks: Ints  # (n_rows + 1,): each of the node's samples, under a stamp.
    is_listed: Flags  # (n_rows,), all False between calls.
    links: Ints  # Two numbers for each of the node's cells: its entry, and the link before it.
    last_links: Ints  # (n_features + 1,): each column's, under a stamp.


class Scratch(NamedTuple):
    """One thread's own space."""

    right_side: Ints  # (n_rows + 1,): the entries that go right in a partition, or a scan's blocks.
    features: Ints  # (n_features,): in tie order, but while a node draws them.
    tally: ClassTally


class Extras(NamedTuple):
    """What only some trees need: one thread's space for it, or just True.

    Where one is None, Numba leaves all the code that needs it out of the kernel.
    """

    levels: Levels | None  # For categories.
    listing: Listing | None
    medians: MedianSpace | None
    means: bool | None  # For regression, and for two classes with weights.
    classes: bool | None  # For entropy, and for more than two classes.
    sums: bool | None  # For Poisson, constraints and sparse columns.


class TreeArrays(NamedTuple):
    """The arrays of a `Tree` that say where a row goes."""

    right: Ints
    split_kind: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    categories: Ints


class NodeStatistics(NamedTuple):
    """The arrays of a `Tree` that describe its training rows, each of shape (n_nodes,)."""

    samples: Ints
    weight: Floats
    impurity: Floats
    gain: Floats


class ValueArrays(NamedTuple):
    """The arrays of a `ValueTable`."""

    starts: Ints
    columns: Ints
    numbers: Floats


class HeldOut(NamedTuple):
    """Some `rows` of a table, to measure a tree on. `weights` is empty where all are 1."""

    matrix: FlatMatrix
    rows: Ints
    targets: Floats
    weights: Floats
