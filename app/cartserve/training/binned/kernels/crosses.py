"""Rank pairs of columns by their best *cross*: one cut in each, which parts the rows into four.

This is FAST (Lou, Caruana, Gehrke and Hooker, 2013). A category is not cut, but keeps all its
levels apart, and gaps stay apart too. Many parts gain much from noise, so a cross's gain is what
would be left of it once its values were shrunk.
"""

import numpy as np

from cartserve.basics.arrays import Bytes, Floats
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.training.sorting.kernels.layout import Record, Records, record_type

GRADIENT, HESSIAN, SQUARE = range(3)
CROSS = record_type(
    columns="2i8",
    cuts="2i8",  # The first bin on the right, in a column that has an order.
    gain="f8",
)
_ROUNDING = 1e-9


@helper
def _edge(place: int, cut: int, n_bins: int) -> int:
    """The first bin of a part. A number has three: below the cut, above it, and its gaps."""
    return place if not cut else 0 if not place else cut if place == 1 else n_bins + place - 2


@inlined
def _gain_of_cross(
    sums: Floats, width: int, n_bins: tuple[int, int], cuts: tuple[int, int], least: float
) -> float:
    """`sums` are of all bins before a place on both axes. A cut of 0 keeps all bins apart."""
    found = by_noise = 0.0
    for row in range(3 if cuts[0] else n_bins[0] + 1):
        top = _edge(row, cuts[0], n_bins[0]) * width
        bottom = _edge(row + 1, cuts[0], n_bins[0]) * width
        for column in range(3 if cuts[1] else n_bins[1] + 1):
            left, right = _edge(column, cuts[1], n_bins[1]), _edge(column + 1, cuts[1], n_bins[1])
            a, b = np.uint64(top + left), np.uint64(top + right)
            c, d = np.uint64(bottom + left), np.uint64(bottom + right)
            hessian = sums[d, HESSIAN] - sums[c, HESSIAN] - sums[b, HESSIAN] + sums[a, HESSIAN]
            if hessian > least:
                total = (
                    sums[d, GRADIENT] - sums[c, GRADIENT] - sums[b, GRADIENT] + sums[a, GRADIENT]
                )
                noise = sums[d, SQUARE] - sums[c, SQUARE] - sums[b, SQUARE] + sums[a, SQUARE]
                found, by_noise = found + total * total / hessian, by_noise + noise / hessian
    return (found - by_noise) * (1 - by_noise / found) if found > by_noise else 0.0


@inlined
def _fill_sums(
    first: Bytes, second: Bytes, amounts: Floats, height: int, width: int, sums: Floats
) -> None:
    for cell in range(height * width):
        sums[cell, GRADIENT] = sums[cell, HESSIAN] = sums[cell, SQUARE] = 0.0
    for row in range(len(first)):
        cell = np.uint64((first[row] + 1) * width + second[row] + 1)
        for kind in range(3):
            sums[cell, kind] += amounts[row, kind]
    for kind in range(3):
        for row in range(1, height):
            passed = 0.0
            for cell in range(row * width + 1, (row + 1) * width):
                passed += sums[np.uint64(cell), kind]
                sums[np.uint64(cell), kind] = passed + sums[np.uint64(cell - width), kind]


@inlined
def _cuts_of(column: Record, first_cut: int) -> range:
    return range(1) if column.is_category else range(first_cut, column.n_bins + 1)


@kernel
def find_crosses(
    bins: Bytes, columns: Records, amounts: Floats, first_cut: int, sums: Floats, crosses: Records
) -> None:
    """Fill in the best cuts and the gain of each of the `crosses`, whose columns are given.

    `bins` has the shape (n_columns, n_rows), and `amounts` (n_rows, 3). `sums` is scratch space.
    """
    for cross in crosses:
        first, second = columns[cross.columns[0]], columns[cross.columns[1]]
        height, width = first.n_bins + 2, second.n_bins + 2
        _fill_sums(bins[cross.columns[0]], bins[cross.columns[1]], amounts, height, width, sums)
        least, n_bins = _ROUNDING * sums[height * width - 1, HESSIAN], (first.n_bins, second.n_bins)
        cross.gain = -np.inf
        for one in _cuts_of(first, first_cut):
            for other in _cuts_of(second, first_cut):
                gain = _gain_of_cross(sums, width, n_bins, (one, other), least)
                if gain > cross.gain:
                    cross.gain, cross.cuts[0], cross.cuts[1] = gain, one, other
