"""A quicker way through the columns of a node of a few rows, to the same split."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.cart.kernels.mean_scans import NO_PROXY, try_positions
from cartserve.training.cart.kernels.ties import beats, rank_gap_between
from cartserve.training.sorting.kernels.entries import rank_of, ranks_differ
from cartserve.training.sorting.kernels.layout import MISSING_RANK, SPARSE, Record, Records


@helper
def is_plain(column: Record, last_entry: int) -> bool:
    """A dense column is if it holds numbers, with no constraint and, at this node, none missing."""
    return not (
        column.is_category | (column.direction != 0) | (rank_of(last_entry) == MISSING_RANK)
    )


@helper
def search_small_node(
    node: Record,
    min_samples_leaf: int,
    thread: int,
    n_threads: int,
    columns: Records,
    all_entries: Ints,
    int_weights: Ints,
    int_targets: Ints,
    best: Record,
) -> bool:
    """The best split among this thread's plain columns. True if it has no others.

    Most nodes of a deep tree hold a few rows, and preparing a scan would cost more than the scan.
    """
    first, last = node.start + min_samples_leaf, node.stop - min_samples_leaf
    stop, zero = np.uint64(node.stop), np.int64(0)
    is_pair, nothing = node.stop - node.start == 2, (np.int64(NO_PROXY), zero)
    best_bits, are_all_plain = zero, True
    for feature in range(thread, len(columns), n_threads):
        column = columns[feature]
        if column.slot == SPARSE:
            are_all_plain = False
            continue
        entries = all_entries[np.uint64(column.slot)]
        if not is_plain(column, entries[stop - np.uint64(1)]):
            are_all_plain = False
            continue
        if is_pair and best_bits:  # Every column that parts two rows does so equally well.
            differ = ranks_differ(entries[np.uint64(node.start)], entries[stop - np.uint64(1)])
            bits, position = best_bits if differ else NO_PROXY, first
        else:
            bits, position = try_positions(
                entries,
                node.start,
                last,
                first,
                (zero, zero),
                node,
                int_weights,
                int_targets,
                nothing,
            )
        if bits < best_bits:
            continue
        proxy = np.int64(bits).view(np.float64)
        rank_gap = rank_gap_between(
            entries[np.uint64(position - 1)], entries[np.uint64(position)], column
        )
        if beats(proxy, rank_gap, column.tie_rank, best):
            best.proxy = best.penalized_proxy = proxy
            best.rank_gap, best.tie_rank, best_bits = rank_gap, column.tie_rank, bits
            best.feature, best.split_position = feature, position - node.start
            best.missing_left = False
    return are_all_plain
