"""The records and bundles of arrays that a tree of linear leaves is grown in."""

from typing import NamedTuple

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints
from cartserve.model.leaves import MOST_TERMS
from cartserve.training.sorting.kernels.layout import FlatMatrix, Records, SortSpace, record_type

SHORTLIST = 5
"""A node's cuts are first judged by formulas of its so many best columns, and the cut column."""
N_GROUPS = 16
"""A column's bins are joined into so many groups. A number's gaps are one more."""
ONE, TARGET, FIRST_COLUMN = range(3)
N_FACTORS = FIRST_COLUMN + SHORTLIST + 1
N_PRODUCTS = N_FACTORS * (N_FACTORS + 1) // 2
"""A Gram matrix holds the sums of each two factors' products. Its lower half lies row by row."""

LINEAR_NODE = record_type(
    start="i8",
    stop="i8",
    depth="i8",
    # Its formula, about its means.
    n_terms="i8",
    n_shortlisted="i8",
    columns=f"{SHORTLIST}i8",  # Among the `numbers`. The terms come first.
    centres=f"{SHORTLIST}f8",
    slopes=f"{MOST_TERMS}f8",
    lows=f"{MOST_TERMS}f8",
    highs=f"{MOST_TERMS}f8",
    gains=f"{MOST_TERMS}f8",
    mean="f8",
    least="f8",
    most="f8",
    weight="f8",
    squared_error="f8",
    # Its best cut. The right child's record follows the left one's.
    left_child="i8",
    column="i8",
    threshold="f8",  # NaN where `goes_left` decides for present values too.
    gain="f8",
    step="i8",  # Among the splits that were made, or NO_NODE.
)

CANDIDATE = record_type(gain="f8", handicap="f8", turn="i8", n_left="i8")


class Numbers(NamedTuple):
    """What formulas are made from, beside the `Sample`. Both number their rows alike."""

    values: Floats  # (n_rows, n_numbers): standardised, and without gaps.
    targets: Floats
    number_of_column: Ints  # (n_columns,): its place among the numbers, or NO_COLUMN.
    partners: Ints  # (n_numbers,): another that is much like it, or NO_COLUMN.
    matrix: FlatMatrix  # The whole table, in its own units.
    table_rows: Ints  # (n_rows,): each row's place in that.


class Selection(NamedTuple):
    """Forward selection, by a Cholesky factor that grows a row for each chosen column."""

    means: Floats  # (n_numbers,), or as many as a Gram matrix has columns.
    variances: Floats  # Sums of squares, as are all of these.
    unexplained: Floats  # What the chosen columns leave of each variance.
    covariances: Floats  # Of that with the target.
    partners: Ints  # Another column that may follow it, or NO_COLUMN.
    shared: Floats  # The covariance of the two.
    factor: Floats  # (SHORTLIST, n_numbers)
    pivots: Floats  # (SHORTLIST,)
    effects: Floats  # (SHORTLIST,): each step's gain is the square of this.


class Screening(NamedTuple):
    """Space to judge about `N_GROUPS` cuts of each column."""

    histogram: Floats  # Of the node's residuals.
    group_of_bin: Bytes  # (n_columns, BIN_VALUES)
    group_ends: Ints  # (n_columns, N_GROUPS): how many bins lie in the groups up to each.
    counts: Floats  # (n_columns, N_GROUPS + 1)
    grams: Floats  # (n_columns, N_GROUPS + 1, N_PRODUCTS)
    factors: Floats  # (N_FACTORS,): of one row.
    sides: Floats  # (3, N_PRODUCTS): the Gram matrices of the left, the right and both.
    candidates: Records  # (n_columns,) of CANDIDATE


class LinearGrowth(NamedTuple):
    nodes: Records  # Of LINEAR_NODE.
    goes_left: Flags  # (n_nodes, BIN_VALUES)
    rows: Ints  # Each node's lie from its `start` to its `stop`, in an order that looks random.
    trial_rows: Ints
    spare_rows: Ints
    sort: SortSpace
    chance_gain: float  # The `category_penalty`.
