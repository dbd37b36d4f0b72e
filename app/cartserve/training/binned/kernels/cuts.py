"""What a cut of a node gains, and the best cut of a column."""

import math

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.binned.kernels.histograms import (
    add_bin,
    clear,
    count_turns,
    keeps_limits,
    mark_cut,
    order_bins,
)
from cartserve.training.binned.kernels.layout import (
    COUNT,
    ENTROPY,
    FIRST_SUM,
    POISSON,
    ROUNDING,
    SQUARES,
    WEIGHT,
    Sample,
    Scan,
)
from cartserve.training.sorting.kernels.layout import Record
from cartserve.training.sorting.kernels.levels import chance_gains


@inlined
def _term(amount: float, weight: float, kind: int) -> float:
    if kind == SQUARES:
        return amount * amount / weight
    if amount > 0:
        return amount * math.log(amount / weight)
    return -np.inf if kind == POISSON else 0.0


@inlined
def purity_of_sides(scan: Scan, scoring: Record) -> float:
    """Of both sides together. Less impurity and fewer wrong classes make it higher."""
    left, total = scan.left, scan.total
    left_weight, right_weight = left[WEIGHT], total[WEIGHT] - left[WEIGHT]
    purity = most_left = most_right = 0.0
    for part in range(np.uint64(FIRST_SUM), np.uint64(len(total))):
        right = total[part] - left[part]
        purity += _term(left[part], left_weight, scoring.kind)
        purity += _term(right, right_weight, scoring.kind)
        most_left, most_right = max(most_left, left[part]), max(most_right, right)
    return purity + scoring.error_weight * (most_left + most_right)


@helper
def _purity_unsplit(total: Floats, scoring: Record) -> float:
    purity = most = 0.0
    for part in range(FIRST_SUM, len(total)):
        purity += _term(total[part], total[WEIGHT], scoring.kind)
        most = max(most, total[part])
    return purity + scoring.error_weight * most


@inlined
def is_allowed(scan: Scan, direction: int, limits: Record) -> bool:
    """A constraint is on the last output: the number, or the second of two classes."""
    left, total = scan.left, scan.total
    if direction and direction * (total[-1] * left[WEIGHT] - left[-1] * total[WEIGHT]) < 0:
        return False
    return keeps_limits(left[COUNT], left[WEIGHT], total, limits)


@helper
def _handicap(column: Record, n_levels: int, scan: Scan, scoring: Record) -> float:
    if not column.is_category:
        return 0.0
    n_rows = np.int64(scan.total[COUNT])
    return scoring.chance_gain * chance_gains(n_levels, n_rows, column.n_bins - 1)


@helper
def purity_to_beat(column: Record, n_levels: int, scan: Scan, scoring: Record) -> float:
    """A cut of the column gains what its `purity_of_sides` has above this."""
    return _purity_unsplit(scan.total, scoring) + _handicap(column, n_levels, scan, scoring)


@helper
def set_chance_gain(rows: Ints, table: Sample, total: Floats, scoring: Record) -> None:
    """For a node of these rows and sums. Chance gains one row's worth of its impurity."""
    squares = squared_weights = 0.0
    for row in rows:
        squares += table.amounts[row] ** 2 / table.weights[row]
        squared_weights += table.weights[row] ** 2
    noise, n_present = squares / total[WEIGHT], 0
    for part in range(FIRST_SUM, len(total)):
        noise, n_present = noise - (total[part] / total[WEIGHT]) ** 2, n_present + (total[part] > 0)
    if scoring.kind == ENTROPY:
        noise = (n_present - 1) / 2
    elif scoring.kind == POISSON and total[-1]:
        noise /= 2 * total[-1] / total[WEIGHT]
    scoring.chance_gain = scoring.penalty * max(noise, 0.0) * squared_weights / total[WEIGHT]
    scoring.least_gain = ROUNDING * squares


@helper
def find_cut(
    histogram: Floats,
    column: Record,
    limits: Record,
    scoring: Record,
    scan: Scan,
    gain_to_beat: float,
    goes_left: Flags,
) -> float:
    """Give the gain of the column's best cut. If it beats the one given, mark it in `goes_left`.

    `scan.total` holds the node's sums.
    """
    best, best_turn, best_n_left, n_listed = -np.inf, np.int64(0), np.int64(0), np.int64(0)
    for turn in range(count_turns(histogram, column)):
        n_listed = order_bins(histogram, column, turn, scan)
        clear(scan.left)
        for place in range(n_listed - 1):
            add_bin(scan.left, histogram, column.first_cell + scan.order[place])
            if is_allowed(scan, column.direction, limits):
                purity = purity_of_sides(scan, scoring)
                if purity > best:
                    best, best_turn, best_n_left = purity, turn, place + 1
    if not best_n_left:
        return -np.inf
    gain = best - purity_to_beat(column, n_listed, scan, scoring)
    if gain > gain_to_beat:
        order_bins(histogram, column, best_turn, scan)
        mark_cut(histogram, column, scan, best_n_left, goes_left)
    return gain


@helper
def gain_of_cut(
    histogram: Floats, column: Record, limits: Record, scoring: Record, scan: Scan, goes_left: Flags
) -> float:
    """It is minus infinity for a cut that is not allowed."""
    clear(scan.left)
    n_levels = 0
    for number in range(column.n_bins + 1):
        n_levels += histogram[column.first_cell + number, COUNT] > 0
        if goes_left[number]:
            add_bin(scan.left, histogram, column.first_cell + number)
    if not is_allowed(scan, column.direction, limits):
        return -np.inf
    return purity_of_sides(scan, scoring) - purity_to_beat(column, n_levels, scan, scoring)
