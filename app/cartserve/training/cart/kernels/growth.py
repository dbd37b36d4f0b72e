"""Split nodes. A split has three steps, of which threads can share the middle one.

1. `make_children` sends the parent's rows to its sides, and measures the two children.
2. `_search_children` partitions the columns, and finds each child's best split among them.
3. `_queue_children` keeps the best of all threads' splits, if it gains enough.

Numba drops the code for one of the `Extras` only where that is an argument of its own, and is
tested with `is not None`. So a function that tests one takes it beside the rest.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.compiled.mixing import mix
from cartserve.training.cart.kernels.children import make_children, partition_columns, start_node
from cartserve.training.cart.kernels.frontier import pop, push
from cartserve.training.cart.kernels.impurity import proxy_without_gain
from cartserve.training.cart.kernels.layout import (
    ALONE,
    LARGEST_FIRST,
    NO_FEATURE,
    NO_NODE,
    ROUNDING,
    Extras,
    Growth,
    Scratch,
)
from cartserve.training.cart.kernels.node_statistics import (
    measure_nodes,
)
from cartserve.training.cart.kernels.searching import find_best_split
from cartserve.training.cart.kernels.ties import beats
from cartserve.training.sorting.kernels.layout import Record, Records


@helper
def _search_children(
    parent: int,
    left_child: int,
    thread: int,
    n_threads: int,
    best_splits: Records,
    growth: Growth,
    scratch: Scratch,
    extras: Extras,
) -> None:
    """Do one thread's share of the columns. `best_splits` has the shape (n_threads, 2).

    The root is searched as the only child of `NO_NODE`.
    """
    nodes = growth.nodes
    if parent != NO_NODE and growth.entries.shape[1]:
        partition_columns(
            nodes[parent],
            thread,
            n_threads,
            growth.columns,
            growth.entries,
            growth.goes_left,
            scratch.right_side,
        )
    for side in range(1 if parent == NO_NODE else 2):
        best = best_splits[thread, side]
        find_best_split(
            nodes[left_child + side],
            thread,
            n_threads,
            best,
            growth,
            scratch,
            extras,
            extras.levels,
            extras.listing,
            extras.medians,
        )


@inlined
def _queue_children(growth: Growth, best_splits: Records, heap: Ints, frontier: Record) -> None:
    settings, nodes = growth.settings[0], growth.nodes
    for side in range(1 if frontier.parent == NO_NODE else 2):
        node, best = nodes[frontier.left_child + side], best_splits[0, side]
        for thread in range(1, len(best_splits)):
            other = best_splits[thread, side]
            has_split = other.penalized_proxy > -np.inf
            if has_split and beats(other.penalized_proxy, other.rank_gap, other.tie_rank, best):
                best = other
        for thread in range(1, len(best_splits)):
            best_splits[thread, side].penalized_proxy = -np.inf  # The next split may not be shared.
        if best.feature == NO_FEATURE:
            continue
        improvement = best.proxy - proxy_without_gain(settings, node, growth.entropy_table)
        node.gain = node.gain_per_proxy * (max(0.0, improvement) / nodes[0].weight)
        if node.gain * (1 + ROUNDING) >= settings.min_impurity_decrease:
            node.feature, node.split_position = best.feature, best.split_position
            node.missing_left = best.missing_left
            push(frontier.left_child + side, nodes, heap, frontier)


@kernel
def split_nodes(
    most_rows: int,
    thread: int,
    best_splits: Records,
    heap: Ints,
    frontiers: Records,
    growth: Growth,
    scratch: Scratch,
    extras: Extras,
) -> bool:
    """Split nodes on this thread until one has over `most_rows` rows, or none is left.

    True means that a large node is half split: call it with each `thread`, all at once, to
    search the children, and then go on `ALONE`. Going largest first, it stops at the first small
    node, and leaves the rest on the heap. As one kernel, the search is compiled only once.
    """
    frontier, nodes = frontiers[0], growth.nodes
    # NumPy integers, since a literal would make Numba compile the callees again.
    zero, one = np.int64(0), np.int64(1)
    if thread != ALONE:
        _search_children(
            frontier.parent,
            frontier.left_child,
            thread,
            len(best_splits),
            best_splits,
            growth,
            scratch,
            extras,
        )
        return True
    while True:
        if frontier.left_child != NO_NODE:
            _queue_children(growth, best_splits, heap, frontier)
        frontier.left_child = frontier.next_free_node
        if frontier.next_free_node == 0:
            n_samples = len(growth.samples)
            frontier.parent = NO_NODE
            frontier.next_free_node += 1
            start_node(nodes[0], zero, n_samples, zero, mix(growth.settings[0].seed, one))
            measure_nodes(nodes[:1], growth, scratch.tally, extras.medians, extras.means)
        else:
            if not (frontier.n_waiting and frontier.splits_left):
                return False
            n_samples = nodes[heap[0]].stop - nodes[heap[0]].start
            if frontier.order == LARGEST_FIRST and n_samples <= most_rows:
                return False
            frontier.parent = pop(nodes, heap, frontier)
            frontier.splits_left -= 1
            frontier.next_free_node += 2
            make_children(
                nodes[frontier.parent],
                frontier.left_child,
                growth,
                scratch,
                extras,
                extras.levels,
                extras.listing,
            )
        children = nodes[frontier.left_child : frontier.next_free_node]
        if not (children[0].can_split or children[-1].can_split):
            frontier.left_child = NO_NODE
            continue
        if n_samples > most_rows:
            return True
        _search_children(
            frontier.parent, frontier.left_child, zero, one, best_splits, growth, scratch, extras
        )
