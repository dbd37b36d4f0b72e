"""The records and bundles of arrays that the backfitting kernels work on."""

from typing import NamedTuple

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.sorting.kernels.layout import Records, record_type

TERM = record_type(
    first_cell="i8",  # Its cells lie row by row: the second axis runs fastest.
    n_cells="2i8",  # Of each axis. A term of one column has a first axis of one cell.
    n_ordered="2i8",  # So many of an axis's first cells have an order.
    start="i8",  # Of its entries.
    stop="i8",
    usual_cell="i8",  # Of all rows that have no entry.
    direction="i8",  # Of a monotonic constraint.
)


class Entries(NamedTuple):
    """Some terms, and for each the rows that lie outside its usual cell."""

    terms: Records  # (n_terms,) of TERM
    rows: Ints
    cells: Ints  # Within the term.


class Tables(NamedTuple):
    """What is known of each cell of those terms, for one score."""

    values: Floats
    priors: Floats  # The variance of its innovation, before any row is seen.
    squares: Floats  # Of its innovation, as it is fitted.
    freedoms: Floats  # How far the rows and not the prior decide that, from 0 to 1.
    hessians: Floats


class Space(NamedTuple):
    """Room for the work on one term."""

    sums: Floats  # (n_cells, 2): gradients and hessians.
    factor: Floats  # (n_cells * (reach + 1),): a band matrix, and then its factors.
    inverse: Floats  # (n_cells * (2 * reach + 1),): the band of its inverse.
    vectors: Floats  # (4, n_cells)
    links: Ints  # (6, n_cells), to pool values that break a constraint.
