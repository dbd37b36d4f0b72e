"""Grow a tree whose splits are chosen for its linear leaves, the best split first."""

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.compiled.partitioning import compiled_midpoint, partition_by
from cartserve.model.leaves import MOST_TERMS
from cartserve.training.binned.kernels.formulas import find_ranges, fit_formula, residual_of
from cartserve.training.binned.kernels.histograms import (
    keeps_limits,
    mark_cut,
    may_split,
    order_bins,
    sum_bins,
)
from cartserve.training.binned.kernels.layout import COUNT, NO_COLUMN, NO_NODE, WEIGHT, Sample, Scan
from cartserve.training.binned.kernels.linear_layout import (
    SHORTLIST,
    LinearGrowth,
    Numbers,
    Screening,
    Selection,
)
from cartserve.training.binned.kernels.screening import screen_cuts
from cartserve.training.sorting.kernels.bucket_sort import sort_pairs
from cartserve.training.sorting.kernels.cells import cell_at
from cartserve.training.sorting.kernels.layout import Record

_SAMPLED_ROWS = 3_000
"""So many of a node's rows are enough to tell which cuts are worth a full fit."""
_FITTED_CUTS = 3
_ROUNDING = 1e-12


@inlined
def _cell(row: int, column: int, table: Sample, numbers: Numbers) -> float:
    return cell_at(numbers.matrix, numbers.table_rows[row], table.columns[column].feature)


@inlined
def _goes_left(row: int, clue: tuple[Record, Flags, Sample, Numbers]) -> bool:
    node, goes_left, table, numbers = clue
    if node.threshold == node.threshold:
        value = _cell(row, node.column, table, numbers)
        if value == value:
            return value <= node.threshold
    return goes_left[table.bins[row, node.column]]


_partition = partition_by(_goes_left)


@helper
def _fit_sides(
    rows: Ints,
    index: int,
    n_steps: int,
    table: Sample,
    numbers: Numbers,
    growth: LinearGrowth,
    selection: Selection,
    scan: Scan,
) -> float:
    """Part the rows by the node's cut, fit its children, and give what that gains."""
    node = growth.nodes[index]
    n_left = _partition(rows, (node, growth.goes_left[index], table, numbers), growth.spare_rows)
    if not 0 < n_left < len(rows):
        return -np.inf
    left, right = growth.nodes[node.left_child], growth.nodes[node.left_child + 1]
    left.start, right.stop = node.start, node.stop
    left.stop = right.start = node.start + n_left
    fit_formula(rows[:n_left], n_steps, numbers, table.weights, selection, left)
    fit_formula(rows[n_left:], n_steps, numbers, table.weights, selection, right)
    scan.total[COUNT], scan.total[WEIGHT] = len(rows), node.weight
    if not keeps_limits(float(n_left), left.weight, scan.total, table.limits[0]):
        return -np.inf
    return node.squared_error - left.squared_error - right.squared_error


@helper
def _set_cut(
    index: int, place: int, table: Sample, growth: LinearGrowth, screening: Screening, scan: Scan
) -> None:
    node, column, candidate = growth.nodes[index], table.columns[place], screening.candidates[place]
    node.column, node.threshold = place, np.nan
    sum_bins(screening.histogram, column, scan.total)
    order_bins(screening.histogram, column, candidate.turn, scan)
    mark_cut(screening.histogram, column, scan, candidate.n_left, growth.goes_left[index])


@helper
def _place_threshold(
    index: int, table: Sample, numbers: Numbers, growth: LinearGrowth, scan: Scan
) -> None:
    """Move a number's cut to the very value where its children's formulas fit best."""
    node, sort = growth.nodes[index], growth.sort
    left, right = growth.nodes[node.left_child], growth.nodes[node.left_child + 1]
    gaps_go_left = growth.goes_left[index, table.columns[node.column].n_bins]
    n_present, count, weight = np.int64(0), 0.0, 0.0
    for row in growth.rows[node.start : node.stop]:
        value = _cell(row, node.column, table, numbers)
        if value == value:
            sort.values[n_present], sort.items[n_present] = value, row
            n_present += 1
        elif gaps_go_left:
            count, weight = count + 1, weight + table.weights[row]
    if not gaps_go_left and left.stop - left.start == n_present:
        return  # It parts present from missing.
    sort_pairs(sort, n_present)
    scan.total[COUNT], scan.total[WEIGHT] = node.stop - node.start, node.weight
    excess, least_excess = 0.0, np.inf
    for i in range(n_present - 1):
        row, below, above = sort.items[i], sort.values[i], sort.values[i + 1]
        count, weight = count + 1, weight + table.weights[row]
        on_left, on_right = (
            residual_of(row, numbers, left, False),
            residual_of(row, numbers, right, False),
        )
        excess += table.weights[row] * (on_left * on_left - on_right * on_right)
        is_better = below < above and excess < least_excess
        if is_better and keeps_limits(count, weight, scan.total, table.limits[0]):
            least_excess, node.threshold = excess, compiled_midpoint(below, above)


@helper
def _find_split(
    index: int,
    table: Sample,
    numbers: Numbers,
    growth: LinearGrowth,
    screening: Screening,
    selection: Selection,
    scan: Scan,
) -> None:
    """Set the node's cut and gain, with its rows parted and its children fitted."""
    node, candidates = growth.nodes[index], screening.candidates
    rows, limits = growth.rows[node.start : node.stop], table.limits[0]
    n_sampled = min(len(rows), max(_SAMPLED_ROWS, 4 * limits.min_samples_leaf))
    screen_cuts(
        rows, n_sampled, node, growth.chance_gain, table, numbers, screening, selection, scan
    )
    trial_rows, best, best_gain = growth.trial_rows[: len(rows)], NO_COLUMN, 0.0
    for trial in range(_FITTED_CUTS + 1):
        place = best  # The last turn brings back the best one's formulas.
        if trial < _FITTED_CUTS:
            place = 0
            for other in range(len(candidates)):
                place = other if candidates[other].gain > candidates[place].gain else place
            if candidates[place].gain == -np.inf:
                continue
            candidates[place].gain = -np.inf
        elif best == NO_COLUMN:
            return
        _set_cut(index, place, table, growth, screening, scan)
        if trial == _FITTED_CUTS and table.columns[place].is_category:
            break
        for i in range(len(rows)):
            trial_rows[i] = rows[i]
        n_steps = np.int64(MOST_TERMS)
        gain = _fit_sides(trial_rows, index, n_steps, table, numbers, growth, selection, scan)
        if gain - candidates[place].handicap > best_gain:
            best, best_gain = place, gain - candidates[place].handicap
    if not table.columns[best].is_category:
        _place_threshold(index, table, numbers, growth, scan)
    gain = _fit_sides(rows, index, np.int64(SHORTLIST), table, numbers, growth, selection, scan)
    node.gain = gain - candidates[best].handicap


@kernel
def grow_linear_tree(
    n_leaves: int,
    table: Sample,
    numbers: Numbers,
    growth: LinearGrowth,
    screening: Screening,
    selection: Selection,
    scan: Scan,
) -> None:
    """The nodes come with no `step` and no gain. They need room for four times the leaves."""
    nodes, root = growth.nodes, growth.nodes[0]
    root.start, root.stop, root.depth = 0, len(growth.rows), 0
    fit_formula(growth.rows, np.int64(SHORTLIST), numbers, table.weights, selection, root)
    least_gain = _ROUNDING * (root.squared_error + root.gains[0] * (root.n_terms > 0))
    first_new, n_new, n_nodes = 0, 1, 1
    for step in range(n_leaves):
        for index in range(first_new, first_new + n_new):
            node = nodes[index]
            find_ranges(growth.rows[node.start : node.stop], numbers, node)
            can_gain = step + 1 < n_leaves and node.squared_error > least_gain
            if can_gain and may_split(node.stop - node.start, node.depth, table.limits[0]):
                node.left_child, n_nodes = n_nodes, n_nodes + 2
                nodes[n_nodes - 2].depth = nodes[n_nodes - 1].depth = node.depth + 1
                _find_split(index, table, numbers, growth, screening, selection, scan)
        best = NO_NODE
        for index in range(n_nodes):
            is_open = nodes[index].step == NO_NODE and nodes[index].gain > least_gain
            if is_open and (best == NO_NODE or nodes[index].gain > nodes[best].gain):
                best = index
        if best == NO_NODE or step + 1 == n_leaves:
            break
        nodes[best].step, first_new, n_new = step, nodes[best].left_child, 2


@kernel
def sum_node_errors(
    rows: Ints,
    table: Sample,
    numbers: Numbers,
    growth: LinearGrowth,
    weights: Floats,
    errors: Floats,
) -> None:
    """Add each row's squared error to every node on its way, as if that were a leaf."""
    for i in range(len(rows)):
        row, index = rows[i], np.int64(0)
        while True:
            node = growth.nodes[index]
            errors[index] += weights[i] * residual_of(row, numbers, node, True) ** 2
            if node.step == NO_NODE:
                break
            is_left = _goes_left(row, (node, growth.goes_left[index], table, numbers))
            index = node.left_child + (0 if is_left else 1)
