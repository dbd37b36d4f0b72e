"""A grown tree's final steps."""

from cartserve.compiled.compiling import helper, inlined
from cartserve.training.boosting.kernels.barrier import meet
from cartserve.training.boosting.kernels.growth import direction_of, pass_bounds
from cartserve.training.boosting.kernels.layout import (
    NO_NODE,
    Record,
    Records,
    RowState,
    Scratch,
    Shared,
)
from cartserve.training.boosting.kernels.medians import median_step
from cartserve.training.boosting.kernels.splitting import count_of


@helper
def average_leaves(nodes: Records, settings: Record) -> None:
    """Count each subtree's nodes, and give each split the mean of its leaves, by their hessians."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        node.n_nodes = 1
        if node.left_child != NO_NODE:
            left, right = nodes[node.left_child], nodes[node.left_child + 1]
            node.n_nodes += left.n_nodes + right.n_nodes
            bits = settings.count_bits
            share = (left.sum_hessians >> bits) / (node.sum_hessians >> bits)
            node.step = right.step + share * (left.step - right.step)


@inlined
def take_medians(
    n_nodes: int, settings: Record, rows: RowState, shared: Shared, thread: int, scratch: Scratch
) -> None:
    """Threads take turns at the leaves."""
    n_threads = len(shared.nodes)
    meet(shared.barrier, n_threads)
    for index in range(thread, n_nodes, n_threads):
        if shared.nodes[thread, index].left_child == NO_NODE:
            step = median_step(shared.nodes, index, settings, rows, scratch)
            for other in range(n_threads):
                shared.nodes[other, index].step = step
    meet(shared.barrier, n_threads)
    average_leaves(shared.nodes[thread][:n_nodes], settings)


@helper
def settle_steps(nodes: Records, splits: Records, columns: Records, settings: Record) -> None:
    """Draw each step towards its parent's, and pass the bounds down again on the final steps."""
    for index in range(len(nodes)):
        node = nodes[index]
        node.step = min(max(node.step, node.lowest_step), node.highest_step)
        if node.left_child == NO_NODE:
            continue
        left, right = nodes[node.left_child], nodes[node.left_child + 1]
        for child in (left, right):
            pull = settings.path_smoothing
            pull /= pull + count_of(child.sum_hessians, settings)
            child.step += pull * (node.step - child.step)
        pass_bounds(node, left, right, direction_of(splits[node.finder, index], columns))
