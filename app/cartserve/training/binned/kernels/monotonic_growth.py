"""Grow a tree best split first, taking only splits after which its leaves keep the constraints.

Two leaves are *neighbours* if a row can go from one to the other by a change in one constrained
column alone. Each new leaf's own mean must lie on the right side of all its neighbours' means.
What a leaf lets through of a column is a set of bins, held as bits.
"""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.training.binned.kernels.cuts import (
    is_allowed,
    purity_of_sides,
    purity_to_beat,
    set_chance_gain,
)
from cartserve.training.binned.kernels.histograms import (
    add_bin,
    clear,
    count_turns,
    fill_histogram,
    may_split,
    order_bins,
    partition_by_bins,
    sum_bins,
)
from cartserve.training.binned.kernels.layout import (
    BIN_VALUES,
    COUNT,
    NO_COLUMN,
    NO_NODE,
    WEIGHT,
    Sample,
    Scan,
)
from cartserve.training.sorting.kernels.layout import Record, Records, record_type

WORDS = BIN_VALUES // 64
_CUT, _PASSED, _ROWLESS, _PRESENT = range(4)
N_SETS = 4
_GROWTH_BETWEEN_SEARCHES = 1.25
"""A leaf whose neighbours were split may have a better cut now. It looks again only so often."""

LEAF = record_type(
    start="i8",
    stop="i8",
    depth="i8",
    node="i8",  # Its number in the order in which nodes were made.
    mean="f8",  # Of the last output.
    column="i8",  # Of its best cut that keeps the constraints.
    left_bins=f"{WORDS}i8",
    child_means="2f8",
    gain="f8",
    free_gain="f8",  # Of its best cut, were there no neighbours.
    searched_at="i8",  # How many leaves there were then.
    is_stale="?",  # A neighbour was split since.
)
NEIGHBOUR = record_type(
    leaf="i8",
    mean="f8",
    column="i8",  # The one in which the two differ.
    side="i8",  # 1 if its mean must not be the lower one, and -1 if not the higher.
)
SPLIT = record_type(node="i8", column="i8", left_bins=f"{WORDS}i8")
"""Split `i` makes the nodes `2 i + 1` and `2 i + 2`."""


class Growth(NamedTuple):
    scoring: Records  # (most leaves,) of SCORING
    histograms: Floats  # The first leaves each keep one. All others take turns at the last.
    rows: Ints  # Each leaf's lie from its `start` to its `stop`.
    spare_rows: Ints
    leaves: Records  # (most leaves,) of LEAF
    splits: Records  # (most leaves,) of SPLIT
    neighbours: Records  # (most leaves,) of NEIGHBOUR: of the leaf at hand.
    used_columns: Ints  # Those that some split has asked about, and then NO_COLUMN.
    place_of_column: Ints  # (n_columns,): among the `used_columns`, or NO_COLUMN.
    regions: Ints  # (most leaves, len(used_columns), WORDS): the bins that reach each leaf.
    sets: Ints  # (N_SETS, WORDS): scratch space.
    goes_left: Flags  # (BIN_VALUES,): scratch space.


@inlined
def _add(bins: Ints, number: int) -> None:
    bins[number >> 6] |= 1 << (number & 63)


@inlined
def _meet(one: Ints, other: Ints) -> bool:
    shared = 0
    for word in range(WORDS):
        shared |= one[word] & other[word]
    return shared != 0


@inlined
def _set_first(bins: Ints, count: int) -> None:
    for word in range(WORDS):
        n_bits = min(max(count - 64 * word, 0), 64)
        bins[word] = -1 if n_bits == 64 else (1 << n_bits) - 1


@inlined
def _starts_lower(one: Ints, other: Ints) -> bool:
    """Of two sets that share no bin. Gaps come last, so they do not count."""
    for word in range(WORDS):
        either = one[word] | other[word]
        if either:
            lowest_bit = either & -either
            return one[word] & lowest_bit != 0
    return False


@helper
def _find_neighbours(index: int, n_leaves: int, table: Sample, growth: Growth) -> int:
    """Fill the `neighbours`, and give their number."""
    own, present, count = growth.regions[index], growth.sets[_PRESENT], 0
    for other in range(n_leaves):
        region, apart, n_apart = growth.regions[other], 0, 0
        for place in range(len(growth.used_columns)):
            if growth.used_columns[place] == NO_COLUMN or n_apart > 1:
                break
            if not _meet(own[place], region[place]):
                apart, n_apart = place, n_apart + 1
        if n_apart != 1:
            continue
        column = table.columns[growth.used_columns[apart]]
        _set_first(present, column.n_bins)
        if column.direction and _meet(own[apart], present) and _meet(region[apart], present):
            neighbour, count = growth.neighbours[count], count + 1
            neighbour.leaf, neighbour.column = other, growth.used_columns[apart]
            neighbour.mean = growth.leaves[other].mean
            neighbour.side = column.direction * (
                1 if _starts_lower(own[apart], region[apart]) else -1
            )
    return count


@inlined
def _keeps_order(
    index: int,
    column: int,
    cut: Ints,
    means: tuple[float, float],
    neighbours: Records,
    growth: Growth,
) -> bool:
    """Whether the leaf's children may have these means, if the bins in `cut` go left."""
    place, regions = growth.place_of_column[column], growth.regions
    for number in range(len(neighbours)):
        each = neighbours[number]
        # All bits are set for a child that lies on the wrong side of this neighbour.
        left = -np.int64(each.side * (each.mean - means[0]) < 0)
        right = -np.int64(each.side * (each.mean - means[1]) < 0)
        if not left | right:
            continue
        if place == NO_COLUMN:
            return False
        for word in range(WORDS):
            is_across = each.column == column
            theirs = growth.sets[_PRESENT, word] if is_across else regions[each.leaf, place, word]
            if theirs & regions[index, place, word] & (cut[word] & left | ~cut[word] & right):
                return False
    return True


@helper
def _scan_column(
    index: int,
    place: int,
    histogram: Floats,
    neighbours: Records,
    table: Sample,
    growth: Growth,
    scan: Scan,
) -> None:
    """Gaps and levels that have no rows here follow the larger side."""
    leaf, column, scoring = growth.leaves[index], table.columns[place], growth.scoring[index]
    passed, rowless, cut = growth.sets[_PASSED], growth.sets[_ROWLESS], growth.sets[_CUT]
    left, total, limits = scan.left, scan.total, table.limits[0]
    _set_first(growth.sets[_PRESENT], column.n_bins)
    _set_first(rowless, 0)
    for number in range(0 if column.is_category else column.n_bins, column.n_bins + 1):
        if not histogram[column.first_cell + number, COUNT] > 0:
            _add(rowless, number)
    for turn in range(count_turns(histogram, column)):
        n_listed = order_bins(histogram, column, turn, scan)
        to_beat = purity_to_beat(column, n_listed, scan, scoring)
        clear(left)
        _set_first(passed, 0)
        for position in range(n_listed - 1):
            number = scan.order[position]
            add_bin(left, histogram, column.first_cell + number)
            _add(passed, number)
            if not column.is_category and number == column.n_bins:
                continue  # The first turn has parted present from missing already.
            by_presence = not column.is_category and scan.order[position + 1] == column.n_bins
            if not is_allowed(scan, 0 if by_presence else column.direction, limits):
                continue
            gain = purity_of_sides(scan, scoring) - to_beat
            if not gain > max(leaf.gain, scoring.least_gain):
                continue
            leaf.free_gain = max(leaf.free_gain, gain)
            _set_first(cut, 0 if column.is_category else column.n_bins if by_presence else number)
            for word in range(WORDS):
                cut[word] |= passed[word] | (rowless[word] if 2 * left[COUNT] > total[COUNT] else 0)
            means = left[-1] / left[WEIGHT], (total[-1] - left[-1]) / (total[WEIGHT] - left[WEIGHT])
            if _keeps_order(index, place, cut, means, neighbours, growth):
                leaf.column, leaf.gain = place, gain
                leaf.child_means[0], leaf.child_means[1] = means
                for word in range(WORDS):
                    leaf.left_bins[word] = cut[word]


@helper
def _find_best_cut(index: int, n_leaves: int, table: Sample, growth: Growth, scan: Scan) -> None:
    leaf, spare = growth.leaves[index], len(growth.histograms) - 1
    rows, histogram = growth.rows[leaf.start : leaf.stop], growth.histograms[min(index, spare)]
    if index >= spare:
        fill_histogram(rows, table, histogram)
    sum_bins(histogram, table.columns[0], scan.total)
    if not leaf.searched_at:
        set_chance_gain(rows, table, scan.total, growth.scoring[index])
    neighbours = growth.neighbours[: _find_neighbours(index, n_leaves, table, growth)]
    leaf.gain, leaf.free_gain, leaf.searched_at, leaf.is_stale = 0.0, 0.0, n_leaves, False
    for place in range(len(table.columns)):
        _scan_column(index, place, histogram, neighbours, table, growth, scan)


@helper
def _count_children(index: int, other: int, table: Sample, growth: Growth) -> None:
    """Only the smaller one's rows are counted. The parent's histogram lies at `index`."""
    histograms, spare = growth.histograms, len(growth.histograms) - 1
    if index >= spare:
        return
    left, right = growth.leaves[index], growth.leaves[other]
    is_left_smaller = left.stop - left.start < right.stop - right.start
    smaller = left if is_left_smaller else right
    lefts, rights = histograms[index], histograms[min(other, spare)]
    fill_histogram(growth.rows[smaller.start : smaller.stop], table, rights)
    for cell in range(lefts.shape[0]):
        for part in range(lefts.shape[1]):
            own, rest = rights[cell, part], lefts[cell, part] - rights[cell, part]
            lefts[cell, part], rights[cell, part] = (own, rest) if is_left_smaller else (rest, own)


@inlined
def _start_leaf(leaf: Record, mean: float, table: Sample) -> None:
    """It has its rows and its depth."""
    leaf.mean, leaf.gain, leaf.searched_at = mean, 0.0, 0
    leaf.is_stale = may_split(leaf.stop - leaf.start, leaf.depth, table.limits[0])
    leaf.free_gain = np.inf if leaf.is_stale else 0.0


@helper
def _place_of(column: int, n_leaves: int, table: Sample, growth: Growth) -> int:
    """Among the used columns. So far, a new one lets all of its bins into every leaf."""
    if growth.place_of_column[column] == NO_COLUMN:
        place = 0
        while growth.used_columns[place] != NO_COLUMN:
            place += 1
        growth.used_columns[place], growth.place_of_column[column] = column, place
        for index in range(n_leaves):
            _set_first(growth.regions[index, place], table.columns[column].n_bins + 1)
    return growth.place_of_column[column]


@helper
def _split(index: int, n_leaves: int, table: Sample, growth: Growth) -> bool:
    """Unless the leaf's cut has ceased to keep the order.

    The left child takes the leaf's place, and the right one the next free place.
    """
    left, right, split = growth.leaves[index], growth.leaves[n_leaves], growth.splits[n_leaves - 1]
    neighbours = growth.neighbours[: _find_neighbours(index, n_leaves, table, growth)]
    means, cut = (left.child_means[0], left.child_means[1]), growth.sets[_CUT]
    _set_first(growth.sets[_PRESENT], table.columns[left.column].n_bins)
    for word in range(WORDS):
        cut[word] = left.left_bins[word]
    if not _keeps_order(index, left.column, cut, means, neighbours, growth):
        return False
    for each in neighbours:
        growth.leaves[each.leaf].is_stale = growth.leaves[each.leaf].free_gain > 0
    split.node, split.column = left.node, left.column
    place, regions = _place_of(left.column, n_leaves, table, growth), growth.regions
    for word in range(WORDS):
        for other in range(len(growth.used_columns)):
            if growth.used_columns[other] == NO_COLUMN:
                break
            regions[n_leaves, other, word] = regions[index, other, word]
        split.left_bins[word] = left.left_bins[word]
        regions[index, place, word] &= left.left_bins[word]
        regions[n_leaves, place, word] &= ~left.left_bins[word]
    for number in range(BIN_VALUES):
        growth.goes_left[number] = left.left_bins[number >> 6] >> (number & 63) & 1
    clue = table.bins, left.column, growth.goes_left
    n_left = partition_by_bins(growth.rows[left.start : left.stop], clue, growth.spare_rows)
    right.start, right.stop = left.start + n_left, left.stop
    left.stop, left.node, right.node = right.start, 2 * n_leaves - 1, 2 * n_leaves
    left.depth = right.depth = left.depth + 1
    _start_leaf(left, means[0], table)
    _start_leaf(right, means[1], table)
    _count_children(index, n_leaves, table, growth)
    return True


@inlined
def _most_hopeful(leaves: Records, grown_from: float) -> tuple[int, bool]:
    """The leaf, and whether it is stale and was last searched before `grown_from` leaves."""
    best, most, is_due = NO_NODE, 0.0, False
    for index in range(len(leaves)):
        leaf = leaves[index]
        may_gain = leaf.is_stale and leaf.searched_at < grown_from and leaf.free_gain > leaf.gain
        hope = leaf.free_gain if may_gain else leaf.gain
        if hope > most:
            best, most, is_due = index, hope, may_gain
    return best, is_due


@kernel
def grow_monotonic_tree(table: Sample, growth: Growth, scan: Scan) -> int:
    """Fill the first `splits`, and give their number."""
    leaves, n_leaves = growth.leaves, np.int64(1)
    leaves[0].stop = len(growth.rows)
    _start_leaf(leaves[0], 0.0, table)  # It has no neighbour to heed its mean.
    fill_histogram(growth.rows, table, growth.histograms[0])
    while n_leaves < len(leaves):
        best, is_due = _most_hopeful(leaves[:n_leaves], n_leaves / _GROWTH_BETWEEN_SEARCHES)
        if best == NO_NODE:
            best, is_due = _most_hopeful(leaves[:n_leaves], np.inf)
        if best == NO_NODE:
            break
        if not is_due and _split(best, n_leaves, table, growth):
            n_leaves += 1
        else:
            _find_best_cut(best, n_leaves, table, growth, scan)
    return n_leaves - 1
