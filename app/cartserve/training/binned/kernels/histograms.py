"""Count a node's rows into bins, and put a column's bins in the order in which they are cut."""

import numpy as np

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.compiled.partitioning import partition_by
from cartserve.training.binned.kernels.layout import COUNT, FIRST_SUM, WEIGHT, Sample, Scan
from cartserve.training.sorting.kernels.layout import Record


@helper
def fill_histogram(rows: Ints, table: Sample, histogram: Floats) -> None:
    for cell in range(histogram.shape[0]):
        for part in range(histogram.shape[1]):
            histogram[cell, part] = 0.0
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        weight, amount = table.weights[row], table.amounts[row]
        output = np.uint64(FIRST_SUM + table.outputs[row])
        for column in range(np.uint64(len(table.columns))):
            cell = np.uint64(table.columns[column].first_cell) + table.bins[row, column]
            histogram[cell, COUNT] += 1.0
            histogram[cell, WEIGHT] += weight
            histogram[cell, output] += amount


@inlined
def add_bin(sums: Floats, histogram: Floats, cell: int) -> None:
    for part in range(np.uint64(len(sums))):
        sums[part] += histogram[np.uint64(cell), part]


@inlined
def clear(sums: Floats) -> None:
    for part in range(len(sums)):
        sums[part] = 0.0


@inlined
def count_turns(histogram: Floats, column: Record) -> int:
    """In how many orders a column's bins are cut."""
    if column.is_category:
        n_outputs = histogram.shape[1] - FIRST_SUM
        return n_outputs if n_outputs > 2 else 1
    return 2 if histogram[column.first_cell + column.n_bins, COUNT] > 0 else 1


@helper
def order_bins(histogram: Floats, column: Record, turn: int, scan: Scan) -> int:
    """List the bins that hold rows, and give their number.

    A number's gaps come last in the first turn, and first in the second. A category's levels go by
    their mean of one output in each turn.
    """
    first, n_bins, n_listed = column.first_cell, column.n_bins, 0
    for place in range(n_bins + 1):
        number = place if column.is_category or not turn else place - 1 if place else n_bins
        if histogram[first + number, COUNT] > 0:
            hole, n_listed = n_listed, n_listed + 1
            if column.is_category:
                key = (
                    histogram[first + number, FIRST_SUM + turn] / histogram[first + number, WEIGHT]
                )
                while hole and scan.keys[hole - 1] > key:
                    scan.keys[hole], scan.order[hole] = scan.keys[hole - 1], scan.order[hole - 1]
                    hole -= 1
                scan.keys[hole] = key
            scan.order[hole] = number
    return n_listed


@helper
def mark_cut(histogram: Floats, column: Record, scan: Scan, n_left: int, goes_left: Flags) -> None:
    """Send the first `n_left` of the listed bins left. Gaps and levels without rows follow most."""
    first, rows_left, highest = column.first_cell, 0.0, -1
    for place in range(n_left):
        rows_left += histogram[first + scan.order[place], COUNT]
        if scan.order[place] < column.n_bins:
            highest = max(highest, scan.order[place])
    is_larger = 2 * rows_left > scan.total[COUNT]
    for number in range(column.n_bins + 1):
        if column.is_category or number == column.n_bins:
            goes_left[number] = is_larger and not histogram[first + number, COUNT] > 0
        else:
            goes_left[number] = number <= highest
    for place in range(n_left):
        goes_left[scan.order[place]] = True


@helper
def sum_bins(histogram: Floats, column: Record, total: Floats) -> None:
    clear(total)
    for number in range(column.n_bins + 1):
        add_bin(total, histogram, column.first_cell + number)


@inlined
def keeps_limits(count: float, weight: float, total: Floats, limits: Record) -> bool:
    """Whether both sides are large enough, if the left one has this count and weight."""
    fewest = min(count, total[COUNT] - count)
    lightest = min(weight, total[WEIGHT] - weight)
    return fewest >= limits.min_samples_leaf and lightest > limits.min_leaf_weight


@inlined
def may_split(n_rows: int, depth: int, limits: Record) -> bool:
    has_rows = n_rows >= max(limits.min_samples_split, 2 * limits.min_samples_leaf)
    return has_rows and depth < limits.max_depth


@inlined
def _goes_left(row: int, clue: tuple[Bytes, int, Flags]) -> int:
    bins, column, goes_left = clue
    return goes_left[bins[np.uint64(row), np.uint64(column)]]


partition_by_bins = partition_by(_goes_left)
