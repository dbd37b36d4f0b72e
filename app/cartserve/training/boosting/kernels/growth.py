"""Grow one tree, best split first."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.compiled.mixing import mix
from cartserve.compiled.partitioning import partition_by
from cartserve.training.boosting.kernels.barrier import meet
from cartserve.training.boosting.kernels.histograms import (
    add_histogram,
    add_rows,
    clear_histogram,
    fill_usual_bins,
    shares_columns,
)
from cartserve.training.boosting.kernels.layout import (
    BY_LEVELS,
    NO_BIN,
    NO_NODE,
    SAMPLED,
    Bins,
    Record,
    Records,
    RowState,
    Scratch,
    Share,
    Shared,
)
from cartserve.training.boosting.kernels.splitting import (
    best_step,
    count_of,
    curvature_of,
    find_best_split,
)


@inlined
def _side_of(row: int, clue: tuple[Bytes, Bytes]) -> int:
    bins, goes_left = clue
    return goes_left[bins[np.uint32(row)]]


_partition = partition_by(_side_of)


@helper
def _mark_left_bins(split: Record, n_bins: int, goes_left: Bytes) -> None:
    for number in range(n_bins):
        if split.last_left_bin == BY_LEVELS:
            goes_left[number] = split.left_levels[number >> 3] >> (number & 7) & 1
        else:
            goes_left[number] = number <= split.last_left_bin
    goes_left[n_bins] = split.missing_left


@helper
def _write_out(column: Record, rows: Ints, bins: Bytes, by_row: Bytes) -> None:
    """Give each row its bin in a sparse column."""
    usual_bin = column.usual_bin
    for row in range(len(by_row)):
        by_row[row] = usual_bin
    for cell in range(column.start, column.stop):
        by_row[np.uint32(rows[np.uint64(cell)])] = bins[np.uint64(cell)]


@helper
def direction_of(split: Record, columns: Records) -> int:
    column = columns[split.column]
    return column.direction if split.last_left_bin < column.n_bins - 1 else 0


@helper
def pass_bounds(parent: Record, left: Record, right: Record, direction: int) -> None:
    """Below a constrained split, no step on the lower side may pass any on the higher one."""
    for child in (left, right):
        child.lowest_step, child.highest_step = parent.lowest_step, parent.highest_step
    if direction:
        lower, higher = (left, right) if direction > 0 else (right, left)
        middle = min(max(left.step / 2 + right.step / 2, parent.lowest_step), parent.highest_step)
        lower.highest_step = higher.lowest_step = middle


@helper
def _can_split(node: Record, settings: Record) -> bool:
    fewest_rows = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
    return count_of(node.sum_hessians, settings) >= fewest_rows and node.depth < settings.max_depth


@inlined
def _make_children(
    parent: Record,
    split: Record,
    nodes: Records,
    settings: Record,
    bins: Bins,
    lists: Ints,
    scratch: Scratch,
) -> None:
    left, right = nodes[parent.left_child], nodes[parent.left_child + 1]
    column = bins.columns[split.column]
    _mark_left_bins(split, column.n_bins, scratch.goes_left)
    if column.usual_bin == NO_BIN:
        by_row = bins.by_column[column.slot]
    else:
        by_row = scratch.bins
        _write_out(column, bins.sparse_rows, bins.sparse_bins, by_row)
    for kind in range(len(lists)):
        start, stop = parent.starts[kind], parent.stops[kind]
        n_left = _partition(
            lists[kind][start:stop], (by_row, scratch.goes_left), scratch.right_side
        )
        left.starts[kind], right.stops[kind] = start, stop
        left.stops[kind] = right.starts[kind] = start + n_left
    left.sum_gradients, left.sum_hessians = split.left_gradients, split.left_hessians
    right.sum_gradients = parent.sum_gradients - left.sum_gradients
    right.sum_hessians = parent.sum_hessians - left.sum_hessians
    for side in range(2):
        child = nodes[parent.left_child + side]
        child.depth, child.seed = parent.depth + 1, mix(parent.seed, side)
        child.left_child, child.gain = NO_NODE, 0.0
        curvature = curvature_of(child.sum_hessians, settings, scratch.grid[0])
        child.step = best_step(child.sum_gradients, curvature, parent)
    pass_bounds(parent, left, right, direction_of(split, bins.columns))


@helper
def _take_best(nodes: Records, splits: Records, index: int) -> None:
    """Of all threads' splits for one node."""
    node, best = nodes[index], splits[0, index]
    node.finder = 0
    for thread in range(1, len(splits)):
        other = splits[thread, index]
        if other.leaf_gain > best.leaf_gain or (
            other.leaf_gain == best.leaf_gain and other.column < best.column
        ):
            node.finder, best = thread, other
    node.gain = best.gain


@helper
def _most_gaining_leaf(nodes: Records) -> int:
    chosen, most = NO_NODE, 0.0
    for index in range(len(nodes)):
        if nodes[index].gain > most and nodes[index].left_child == NO_NODE:
            chosen, most = index, nodes[index].gain
    return chosen


@inlined
def _fill_histogram(
    index: int,
    n_rows: int,
    turn: int,
    share: Share,
    bins: Bins,
    rows: RowState,
    shared: Shared,
    thread: int,
) -> None:
    """Afterwards, the node's histogram is whole in this thread's share of the columns."""
    n_threads, parts = len(shared.nodes), shared.parts[turn]
    own = whole = shared.histograms[shared.nodes[thread, index].histogram]
    own_columns, by_columns = (
        bins.columns[share[0] : share[1]],
        shares_columns(bins, n_rows, n_threads),
    )
    if by_columns:
        meet(shared.barrier, n_threads)  # The others' rows must be at their nodes.
        start, stop, first_owner, last_owner = share[0], share[1], 0, n_threads - 1
    else:
        start, stop, first_owner, last_owner = 0, len(bins.columns), thread, thread
        if thread:
            own = parts[thread - 1]
    clear_histogram(own, bins.columns[start:stop])
    for owner in range(first_owner, last_owner + 1):
        node = shared.nodes[owner, index]
        node_rows = rows.lists[SAMPLED][node.starts[SAMPLED] : node.stops[SAMPLED]]
        add_rows(node_rows, start, stop, bins, rows.pairs, own)
    if not by_columns:
        meet(shared.barrier, n_threads)
        for other in range(n_threads - 1):
            add_histogram(whole, parts[other], np.int64(1), own_columns)
    if len(bins.sparse_starts):
        fill_usual_bins(whole, shared.nodes[thread, index], own_columns)


@inlined
def grow_tree(
    settings: Record,
    share: Share,
    bins: Bins,
    rows: RowState,
    shared: Shared,
    thread: int,
    scratch: Scratch,
) -> int:
    """From a root that has its rows and sums. Returns the number of nodes."""
    nodes, n_threads, columns = shared.nodes[thread], len(shared.nodes), bins.columns
    histograms, n_kept = shared.histograms, settings.n_kept_histograms
    own_columns = columns[share[0] : share[1]]
    # The newest nodes, the one with fewer rows first. At first both are the root.
    smaller = larger = n_histograms = 0
    n_nodes, parent_histogram = 1, n_kept
    while n_nodes < 2 * settings.max_leaf_nodes - 1:
        n_new = min(n_nodes, 2)
        if _can_split(nodes[larger], settings):
            for turn in range(n_new):
                node = nodes[larger if turn else smaller]
                if turn and parent_histogram < n_kept:
                    node.histogram, sibling = parent_histogram, histograms[nodes[smaller].histogram]
                    add_histogram(histograms[node.histogram], sibling, np.int64(-1), own_columns)
                    continue
                node.histogram = n_histograms if n_histograms < n_kept else n_kept + turn
                n_histograms += 1
                n_rows = count_of(node.sum_hessians, settings)
                _fill_histogram(
                    larger if turn else smaller, n_rows, turn, share, bins, rows, shared, thread
                )
            for index in range(n_nodes - n_new, n_nodes):
                node, best = nodes[index], shared.splits[thread, index]
                best.leaf_gain = best.gain = 0.0
                if _can_split(node, settings):
                    histogram = histograms[node.histogram]
                    find_best_split(node, histogram, columns, settings, share, scratch, best)
            meet(shared.barrier, n_threads)
            for index in range(n_nodes - n_new, n_nodes):
                _take_best(nodes, shared.splits, index)

        chosen = _most_gaining_leaf(nodes[:n_nodes])
        if chosen == NO_NODE:
            break
        parent, split = nodes[chosen], shared.splits[nodes[chosen].finder, chosen]
        parent.left_child, parent_histogram = n_nodes, parent.histogram
        _make_children(parent, split, nodes, settings, bins, rows.lists, scratch)
        n_left, n_all = (
            count_of(split.left_hessians, settings),
            count_of(parent.sum_hessians, settings),
        )
        smaller, larger = (n_nodes + 1, n_nodes) if 2 * n_left > n_all else (n_nodes, n_nodes + 1)
        n_nodes += 2
    return n_nodes
