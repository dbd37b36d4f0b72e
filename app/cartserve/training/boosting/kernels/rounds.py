"""Add trees: work out the gradients, grow a tree on them, and move the scores by its leaves."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.compiled.mixing import mix
from cartserve.training.boosting.kernels.barrier import meet
from cartserve.training.boosting.kernels.gradients import (
    dropped_bits,
    find_peaks,
    fit_grid,
    put_on_grid,
    sample_rows,
    set_derivatives,
    set_log_sums,
)
from cartserve.training.boosting.kernels.growth import grow_tree
from cartserve.training.boosting.kernels.histograms import share_of
from cartserve.training.boosting.kernels.layout import (
    ABSOLUTE_ERROR,
    MULTINOMIAL_LOSS,
    NO_NODE,
    SAMPLED,
    Bins,
    Record,
    Records,
    RowState,
    Scratch,
    Shared,
)
from cartserve.training.boosting.kernels.splitting import best_step, count_of, curvature_of
from cartserve.training.boosting.kernels.steps import average_leaves, settle_steps, take_medians


@inlined
def _start_root(
    settings: Record,
    rows: RowState,
    shared: Shared,
    thread: int,
    grid: Record,
    start: int,
    stop: int,
) -> None:
    root, n_threads = shared.nodes[thread, 0], len(shared.nodes)
    peaks, sums = shared.tallies[0], shared.tallies[1]
    sample_rows(root, settings.subsample, rows, start, stop)
    find_peaks(rows.pairs[2 * start : 2 * stop], peaks[thread])
    meet(shared.barrier, n_threads)
    fit_grid(grid, settings, peaks)
    sampled = rows.lists[SAMPLED][start : root.stops[SAMPLED]]
    put_on_grid(sampled, grid, settings.count_bits, rows, sums[thread])
    meet(shared.barrier, n_threads)

    root.sum_gradients = root.sum_hessians = sum_squares = 0
    for other in range(n_threads):
        root.sum_gradients += sums[other, 0]
        root.sum_hessians += sums[other, 1]
        sum_squares += sums[other, 2]
    hessian = max(1, root.sum_hessians >> settings.count_bits)
    grid.chance_gain = sum_squares * 4.0 ** dropped_bits(settings.count_bits) / hessian
    root.depth, root.left_child, root.gain = 0, NO_NODE, 0.0
    root.highest_step = settings.longest_step * grid.hessian_unit / grid.gradient_unit
    root.lowest_step = -root.highest_step
    curvature = max(1.0, curvature_of(root.sum_hessians, settings, grid))
    root.step = best_step(root.sum_gradients, curvature, root)


@helper
def _move_scores(nodes: Records, scale: float, lists: Ints, scores: Floats) -> None:
    for node in nodes:
        if node.left_child == NO_NODE:
            value = node.step * scale
            for kind in range(len(lists)):
                for row in lists[kind][node.starts[kind] : node.stops[kind]]:
                    scores[np.uint32(row)] += value


@helper
def _write_tree(
    nodes: Records, splits: Records, scale: float, settings: Record, grid: Record, out: Records
) -> None:
    """In preorder."""
    average_leaves(nodes, settings)
    nodes[0].place = 0
    for index in range(len(nodes)):
        node = nodes[index]
        grown = out[node.place]
        grown.samples, grown.value = count_of(node.sum_hessians, settings), node.step * scale
        grown.weight = (node.sum_hessians >> settings.count_bits) * grid.hessian_unit
        grown.right, grown.gain = NO_NODE, 0.0
        if node.left_child == NO_NODE:
            continue
        left, right = nodes[node.left_child], nodes[node.left_child + 1]
        left.place = node.place + 1
        right.place = grown.right = left.place + left.n_nodes
        split = splits[node.finder, index]
        grown.column, grown.last_left_bin = split.column, split.last_left_bin
        grown.missing_left = split.missing_left
        grown.gain = split.gain * grid.gradient_unit * (grid.gradient_unit / grid.hessian_unit)
        for byte in range(len(split.left_levels)):
            grown.left_levels[byte] = split.left_levels[byte]


@helper
def _sum_row_weights(nodes_by_thread: Records, n_nodes: int, rows: RowState, out: Records) -> None:
    """Shard by shard, so that a sum runs in the rows' order on any number of threads."""
    nodes = nodes_by_thread[0]
    for index in range(n_nodes - 1, -1, -1):
        weight, left = 0.0, nodes[index].left_child
        if left == NO_NODE:
            for thread in range(len(nodes_by_thread)):
                node = nodes_by_thread[thread, index]
                for row in rows.lists[SAMPLED][node.starts[SAMPLED] : node.stops[SAMPLED]]:
                    weight += rows.weights[np.uint32(row)]
        else:
            weight = out[nodes[left].place].row_weight + out[nodes[left + 1].place].row_weight
        out[nodes[index].place].row_weight = weight


@kernel
def add_rounds(
    first_round: int,
    all_settings: Records,
    bins: Bins,
    rows: RowState,
    shared: Shared,
    thread: int,
    scratch: Scratch,
    out: Records,
    sizes: Ints,
) -> None:
    """Run on all threads at once. `out` gets the trees' nodes, end to end.

    `sizes`, of shape (n_rounds, n_scores), gets how many nodes each tree has.
    """
    settings, grid, nodes = all_settings[0], scratch.grid[0], shared.nodes[thread]
    n_rows, n_threads, n_written = len(rows.targets), len(shared.nodes), 0
    start, stop = n_rows * thread // n_threads, n_rows * (thread + 1) // n_threads
    share = share_of(bins, thread, n_threads)
    if not meet(shared.barrier, n_threads):
        return
    for offset in range(len(sizes)):
        if settings.loss == MULTINOMIAL_LOSS:
            set_log_sums(rows.scores, rows.log_sums, start, stop)
        for output in range(len(rows.scores)):
            set_derivatives(settings.loss, settings.power, output, rows, start, stop)
            nodes[0].seed = mix(mix(settings.seed, first_round + offset + 1), output + 1)
            _start_root(settings, rows, shared, thread, grid, start, stop)
            n_nodes = grow_tree(settings, share, bins, rows, shared, thread, scratch)
            scale = settings.learning_rate * grid.gradient_unit / grid.hessian_unit
            if settings.loss == ABSOLUTE_ERROR:
                take_medians(n_nodes, settings, rows, shared, thread, scratch)
                scale = settings.learning_rate
            settle_steps(nodes[:n_nodes], shared.splits, bins.columns, settings)
            _move_scores(nodes[:n_nodes], scale, rows.lists, rows.scores[output])
            if settings.sums_weights:
                meet(shared.barrier, n_threads)  # The others' rows must be at their leaves.
            if thread == 0:
                _write_tree(nodes[:n_nodes], shared.splits, scale, settings, grid, out[n_written:])
                if settings.sums_weights:
                    _sum_row_weights(shared.nodes, n_nodes, rows, out[n_written:])
                sizes[offset, output] = n_nodes
                n_written += n_nodes
            if settings.sums_weights:
                meet(shared.barrier, n_threads)
