"""The records and bundles of arrays that the boosting kernels work on."""

from typing import Any, NamedTuple

import numpy as np

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints

Record = Any
Records = Any

LOG_LOSS, MULTINOMIAL_LOSS, SQUARED_ERROR, ABSOLUTE_ERROR, TWEEDIE = range(5)
NO_NODE = NO_BIN = -1
COLUMNS_AT_ONCE = 4
"""Histograms are filled for so many columns in one go, so the row-wise bins are padded."""
SAMPLED, RIDING = range(2)
"""A tree learns from its sampled rows. The others ride along, so that their scores stay current."""
GRADIENT, HESSIAN = range(2)
WORD_ODDS = 1 << 16


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


COLUMN = _record(
    feature="i8",
    tie_rank="i8",  # Of its feature. Columns lie in this order, and are drawn by it.
    n_bins="i8",
    first_bin="i8",  # Its place in a histogram. Dense columns come first.
    usual_bin="i8",  # Of a sparse column: the bin of most rows. Otherwise NO_BIN.
    slot="i8",  # Of a dense column: its place among those.
    start="i8",  # Of a sparse column: where its rows lie in `sparse_rows`.
    stop="i8",
    is_category="?",
    is_word="?",
    is_ranked="?",  # Its bins are ranks of a category's levels, whose order no node may change.
    direction="i8",  # Of a monotonic constraint.
)

SETTINGS = _record(
    loss="i8",
    power="f8",  # Of a Tweedie loss.
    learning_rate="f8",
    subsample="f8",
    l2_regularization="f8",
    longest_step="f8",
    max_depth="i8",
    max_leaf_nodes="i8",
    min_samples_split="i8",
    min_samples_leaf="i8",
    max_features="i8",
    n_words="i8",  # They are the last columns.
    word_odds="i8",  # That a node tries a word, out of `WORD_ODDS`.
    seed="i8",
    count_bits="i8",
    n_kept_histograms="i8",  # Two more follow them, for nodes that must do without.
    rows_per_threshold="i8",
    path_smoothing="f8",
    sums_weights="?",  # Whether grown nodes get their `row_weight`.
)

GRID = _record(  # One tree's units, and the settings in those units.
    gradient_unit="f8",
    hessian_unit="f8",
    l2_regularization="f8",
    chance_gain="f8",  # What one try at a split gains on average, if the gradients are noise.
)

NODE = _record(
    starts="2i8",  # Of its sampled and its riding rows, within this thread's shard.
    stops="2i8",
    depth="i8",
    seed="i8",
    left_child="i8",  # The right child's record follows the left one's.
    histogram="i8",
    finder="i8",  # The thread that found its best split.
    gain="f8",  # Of that split, or 0.
    sum_gradients="i8",  # The sum of the pairs of all shards.
    sum_hessians="i8",
    lowest_step="f8",
    highest_step="f8",
    step="f8",
    n_nodes="i8",  # In its subtree.
    place="i8",  # In preorder.
)

SPLIT_INFO = _record(
    leaf_gain="f8",  # Of its two sides together. It is 0 where no split was found.
    gain="f8",
    column="i8",
    last_left_bin="i8",  # Or `BY_LEVELS`.
    missing_left="?",
    left_gradients="i8",
    left_hessians="i8",
    left_levels="32u1",  # A bit for each bin.
)
BY_LEVELS = -1

GROWN_NODE = _record(
    right="i4",  # From its tree's root. NO_NODE at a leaf.
    column="i4",
    last_left_bin="i2",
    missing_left="?",
    samples="i4",
    weight="f8",
    row_weight="f8",
    gain="f8",
    value="f8",
    left_levels="32u1",
)


class Bins(NamedTuple):
    """The table twice over: by row for histograms, and by column to part a node's rows."""

    columns: Records  # (n_columns,) of COLUMN
    work_before: Ints  # (n_columns + 1,): of searching all earlier columns.
    by_row: Bytes  # (n_rows, dense columns rounded up to `COLUMNS_AT_ONCE`)
    by_column: Bytes  # (dense columns, n_rows)
    bins_per_slot: int  # What each dense column has of a histogram.
    n_bins: int  # Of a whole histogram.
    sparse_starts: Ints  # (n_rows + 1,), or empty where no column is sparse.
    sparse_cells: Ints  # By row: the histogram's cell for each bin that is not the usual one.
    sparse_rows: Ints  # By column: the rows that do not have the usual bin.
    sparse_bins: Bytes  # And theirs.


class RowState(NamedTuple):
    """What is known of each row."""

    targets: Floats  # (n_rows,)
    weights: Floats  # (n_rows,): 0 where the row is not learned from.
    scores: Floats  # (n_scores, n_rows)
    log_sums: Floats  # (n_rows,): the logarithm of the softmax's divisor, as the round began.
    pairs: Ints  # (2 * n_rows,)
    derivatives: Floats  # The same memory, before it is put on the grid.
    lists: Ints  # (2, n_rows): the sampled and the riding rows, node by node within each shard.


class Shared(NamedTuple):
    """What threads write for each other to read."""

    barrier: Ints
    tallies: Ints  # (2, n_threads, 4): each shard's peaks, and then its sums.
    nodes: Records  # (n_threads, most nodes) of NODE
    splits: Records  # (n_threads, most nodes) of SPLIT_INFO: the best among a thread's columns.
    histograms: Ints  # (n_histograms, n_bins, 2)
    parts: Ints  # Like `histograms`: the shards' own, for each thread but the first.


class Scratch(NamedTuple):
    """One thread's own space."""

    grid: Records  # One GRID.
    right_side: Ints  # (shard rows + 1,)
    goes_left: Bytes  # By bin.
    bins: Bytes  # (n_rows,): a sparse column, written out.
    features: Ints  # (n_features,): the order in which a node draws them.
    is_drawn: Flags  # (n_features,)
    levels: Ints  # A category's bins, in order of `keys`.
    keys: Floats
    residuals: Floats  # (n_rows,), for absolute error.
    residual_weights: Ints


Share = tuple[int, int]
"""Some columns, as the start and the stop of a range."""
