"""The records and bundles of arrays that the kernels work on."""

from typing import NamedTuple

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints
from cartserve.training.sorting.kernels.layout import MOST_BINS, Records, record_type

SQUARES, ENTROPY, POISSON = range(3)
NO_NODE = NO_COLUMN = -1
BIN_VALUES = MOST_BINS + 1
COUNT, WEIGHT, FIRST_SUM = range(3)
"""A histogram has these for each bin: its rows, their weight, and a sum for each output."""
ROUNDING = 1e-11
"""As a share of a sum, the most that can be left of it after its own parts are taken away."""

LIMITS = record_type(
    max_depth="i8",
    min_samples_split="i8",
    min_samples_leaf="i8",
    min_leaf_weight="f8",
)

SCORING = record_type(
    kind="i8",
    error_weight="f8",  # How much a wrong class counts, beside the impurity.
    penalty="f8",  # The `category_penalty`.
    chance_gain="f8",  # That, times what a split of the node gains from noise.
    least_gain="f8",  # Less is only rounding.
)

NODE = record_type(
    start="i8",
    stop="i8",
    depth="i8",
    histogram="i8",
    left_child="i8",  # The right child's record follows the left one's.
    column="i8",  # Of its best cut.
    gain="f8",
)


class Sample(NamedTuple):
    """The rows that one tree learns from. Row `i` adds `amounts[i]` to the sum `outputs[i]`."""

    bins: Bytes  # (n_rows, n_columns)
    columns: Records  # (n_columns,) of COARSE_COLUMN
    weights: Floats
    amounts: Floats
    outputs: Ints
    limits: Records  # One LIMITS.


class Scan(NamedTuple):
    """Space to go through one column's bins."""

    order: Ints  # (BIN_VALUES,): the bins that hold rows. A cut sends the first few left.
    keys: Floats  # (BIN_VALUES,)
    total: Floats  # Like one bin of a histogram.
    left: Floats


class Search(NamedTuple):
    """Space to try cuts of one node, and to grow a greedy tree below each."""

    scoring: Records  # One SCORING.
    histograms: Floats  # (n_histograms, n_cells, FIRST_SUM + n_outputs)
    rows: Ints  # (n_rows,): each node's lie from its `start` to its `stop`.
    spare_rows: Ints
    nodes: Records  # Of NODE.
    goes_left: Flags  # (n_nodes, BIN_VALUES): each node's best cut.
    best_gains: Floats  # (n_nodes, most leaves + 1): of a node's subtree, by its leaves.
    column_gains: Floats  # (n_columns,): of each column's best cut of the node.
    tried_columns: Ints  # (n_tried,)
    tried_cuts: Flags  # (n_tried, BIN_VALUES)
    given_columns: Ints  # Of cuts that the caller wants tried too, or NO_COLUMN.
    given_cuts: Flags
