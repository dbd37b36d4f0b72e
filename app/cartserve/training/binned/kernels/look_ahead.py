"""Choose a node's cut by the best small tree that a greedy search finds below it."""

import numpy as np

from cartserve.basics.arrays import Flags, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.training.binned.kernels.cuts import find_cut, gain_of_cut, set_chance_gain
from cartserve.training.binned.kernels.histograms import (
    fill_histogram,
    mark_cut,
    may_split,
    order_bins,
    partition_by_bins,
    sum_bins,
)
from cartserve.training.binned.kernels.layout import COUNT, NO_COLUMN, NO_NODE, Sample, Scan, Search

_BEST_COLUMNS, _LATER_SPLITS, _QUARTILES = 4, 4, 3
MOST_GIVEN = 2
MOST_TRIED = _BEST_COLUMNS + _LATER_SPLITS + _QUARTILES + MOST_GIVEN
OVERGROWTH = 1.5
"""A greedy tree gets so many times the leaves that will stay, since weak splits can lead on."""


@helper
def _copy_cut(source: Flags, target: Flags) -> None:
    for number in range(len(source)):
        target[number] = source[number]


@helper
def _find_best_cut(index: int, table: Sample, search: Search, scan: Scan) -> None:
    node, limits, scoring = search.nodes[index], table.limits[0], search.scoring[0]
    histogram, goes_left = search.histograms[node.histogram], search.goes_left[index]
    sum_bins(histogram, table.columns[0], scan.total)
    for place in range(len(table.columns)):
        column = table.columns[place]
        gain = find_cut(histogram, column, limits, scoring, scan, node.gain, goes_left)
        if gain > node.gain:
            node.column, node.gain = place, gain


@helper
def _split(
    index: int, first_child: int, is_last: bool, table: Sample, search: Search, scan: Scan
) -> None:
    """Part a node's rows and, unless no split will follow, find its children's best cuts."""
    node, histograms = search.nodes[index], search.histograms
    clue = table.bins, node.column, search.goes_left[index]
    rows = search.rows[node.start : node.stop]
    middle = node.start + partition_by_bins(rows, clue, search.spare_rows)
    node.left_child = first_child
    for side in range(2):
        child = search.nodes[first_child + side]
        child.start, child.stop = (middle, node.stop) if side else (node.start, middle)
        child.depth, child.left_child = node.depth + 1, NO_NODE
        child.column, child.gain = NO_COLUMN, search.scoring[0].least_gain
    if is_last:
        return
    # Only the smaller child's rows are counted. The root's histogram is kept for its other cuts.
    is_right_smaller = node.stop - middle < middle - node.start
    smaller = search.nodes[first_child + is_right_smaller]
    larger = search.nodes[first_child + 1 - is_right_smaller]
    smaller.histogram, larger.histogram = 2 + first_child // 2, max(node.histogram, 1)
    fill_histogram(search.rows[smaller.start : smaller.stop], table, histograms[smaller.histogram])
    whole, part = histograms[node.histogram], histograms[smaller.histogram]
    rest = histograms[larger.histogram]
    for cell in range(whole.shape[0]):
        for each in range(whole.shape[1]):
            rest[cell, each] = whole[cell, each] - part[cell, each]
    for child_index in range(first_child, first_child + 2):
        child = search.nodes[child_index]
        if may_split(child.stop - child.start, child.depth, table.limits[0]):
            _find_best_cut(child_index, table, search, scan)


@helper
def _grow_greedily(n_leaves: int, table: Sample, search: Search, scan: Scan) -> int:
    """Split the root by its cut, and then always the best leaf. Returns the number of nodes."""
    n_nodes, chosen = np.int64(1), np.int64(0)
    while chosen != NO_NODE:
        is_last = n_nodes + 2 >= 2 * n_leaves - 1
        _split(chosen, n_nodes, is_last, table, search, scan)
        n_nodes, chosen = n_nodes + 2, NO_NODE
        for index in range(1, 1 if is_last else n_nodes):
            node = search.nodes[index]
            can_split = node.left_child == NO_NODE and node.column != NO_COLUMN
            if can_split and (chosen == NO_NODE or node.gain > search.nodes[chosen].gain):
                chosen = index
    return n_nodes


@helper
def _tree_knapsack(n_nodes: int, n_leaves: int, search: Search) -> tuple[float, int]:
    """Give the most that so many leaves of the grown tree gain, and how many then lie left."""
    gains, best_left = search.best_gains, 1
    for index in range(n_nodes - 1, -1, -1):
        node = search.nodes[index]
        gains[index, 1] = 0.0
        for leaves in range(2, n_leaves + 1):
            gains[index, leaves] = 0.0 if index else -np.inf
            for on_left in range(1, 1 if node.left_child == NO_NODE else leaves):
                below = (
                    gains[node.left_child, on_left] + gains[node.left_child + 1, leaves - on_left]
                )
                if node.gain + below > gains[index, leaves]:
                    gains[index, leaves], best_left = node.gain + below, on_left
    return gains[0, n_leaves], best_left


@helper
def _add_trial(column: int, goes_left: Flags, n_tried: int, table: Sample, search: Search) -> int:
    """List a cut to try, unless it is listed. Returns how many there are."""
    for trial in range(n_tried):
        is_same = search.tried_columns[trial] == column
        for number in range(table.columns[column].n_bins + 1 if is_same else 0):
            is_same = is_same and search.tried_cuts[trial, number] == goes_left[number]
        if is_same:
            return n_tried
    search.tried_columns[n_tried] = column
    _copy_cut(goes_left, search.tried_cuts[n_tried])
    return n_tried + 1


@helper
def _list_first_trials(table: Sample, search: Search, scan: Scan) -> int:
    """The best cuts of the best columns, and then the quartiles of the best number."""
    histogram, limits, scoring = search.histograms[0], table.limits[0], search.scoring[0]
    gains, cut, n_tried, best_number = search.column_gains, search.goes_left[0], np.int64(0), -1
    for place in range(len(gains)):
        gains[place] = find_cut(histogram, table.columns[place], limits, scoring, scan, np.inf, cut)
    for _ in range(_BEST_COLUMNS):
        best = NO_COLUMN
        for place in range(len(gains)):
            is_open = gains[place] > -np.inf
            for trial in range(n_tried):
                is_open = is_open and search.tried_columns[trial] != place
            if is_open and (best == NO_COLUMN or gains[place] > gains[best]):
                best = place
        if best != NO_COLUMN:
            find_cut(histogram, table.columns[best], limits, scoring, scan, -np.inf, cut)
            n_tried = _add_trial(best, cut, n_tried, table, search)
            if best_number < 0 and not table.columns[best].is_category:
                best_number = best
    if best_number < 0:
        return n_tried
    column, passed, quartile = table.columns[best_number], 0.0, 1
    for place in range(order_bins(histogram, column, np.int64(0), scan) - 1):
        passed += histogram[column.first_cell + scan.order[place], COUNT]
        if (_QUARTILES + 1) * passed >= quartile * scan.total[COUNT]:
            mark_cut(histogram, column, scan, place + 1, cut)
            n_tried = _add_trial(best_number, cut, n_tried, table, search)
            quartile = 1 + int((_QUARTILES + 1) * passed / scan.total[COUNT])
    return n_tried


@kernel
def choose_cut(
    rows: Ints, n_leaves: int, depth: int, table: Sample, search: Search, scan: Scan
) -> tuple[int, int]:
    """Give the best of the `tried_cuts` for a tree of so many leaves, and the leaves to its left.

    The first is `NO_NODE` if no cut gains anything. `column_gains` are left as they were found.
    """
    histogram, limits, scoring = search.histograms[0], table.limits[0], search.scoring[0]
    best, best_gain, best_left = NO_NODE, 0.0, 0
    if not may_split(len(rows), depth, limits):
        return best, best_left
    fill_histogram(rows, table, histogram)
    sum_bins(histogram, table.columns[0], scan.total)
    set_chance_gain(rows, table, scan.total, scoring)
    n_tried, trial = _list_first_trials(table, search, scan), 0
    for given in range(MOST_GIVEN):
        if search.given_columns[given] != NO_COLUMN:
            column, given_cut = search.given_columns[given], search.given_cuts[given]
            n_tried = _add_trial(column, given_cut, n_tried, table, search)
    n_grown = np.int64(OVERGROWTH * n_leaves) if n_leaves > 2 else n_leaves
    for i in range(len(rows)):
        search.rows[i] = rows[i]
    while trial < (n_tried if n_leaves > 2 else min(n_tried, 1)):
        root, cut = search.nodes[0], search.goes_left[0]
        root.start, root.stop, root.depth, root.histogram = 0, len(rows), depth, 0
        root.column = search.tried_columns[trial]
        _copy_cut(search.tried_cuts[trial], cut)
        sum_bins(histogram, table.columns[0], scan.total)
        root.gain = gain_of_cut(histogram, table.columns[root.column], limits, scoring, scan, cut)
        if root.gain > -np.inf:
            n_nodes = _grow_greedily(n_grown, table, search, scan)
            gain, on_left = _tree_knapsack(n_nodes, n_leaves, search)
            if gain > best_gain + scoring.least_gain:
                best, best_gain, best_left = trial, gain, on_left
            # The greedy tree's next splits are tried in the root's place too.
            for index in range(1, 1 if trial else n_nodes):
                node = search.nodes[index]
                if 0 < node.left_child <= 2 * _LATER_SPLITS + 1:
                    n_tried = _add_trial(
                        node.column, search.goes_left[index], n_tried, table, search
                    )
        trial += 1
    return best, best_left
