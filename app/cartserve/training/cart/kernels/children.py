"""Carry a split out: send a node's rows to its two sides, and make its children of them."""

import numpy as np

from cartserve.basics.arrays import Bytes, Flags, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.compiled.mixing import mix
from cartserve.compiled.partitioning import partition_by
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_ERROR,
    NO_FEATURE,
    NO_NODE,
    NO_STAND_IN,
    Extras,
    Growth,
    Levels,
    Listing,
    MedianSpace,
    Scratch,
)
from cartserve.training.cart.kernels.node_entries import (
    list_entries,
    prepare_sparse_lists,
)
from cartserve.training.cart.kernels.node_statistics import (
    clear_tally,
    measure_nodes,
)
from cartserve.training.cart.kernels.searching import is_listed_anew, tally_node
from cartserve.training.cart.kernels.subsets import as_ranked_levels, best_subset
from cartserve.training.sorting.kernels.entries import count_present, rank_of, ranks_differ, row_of
from cartserve.training.sorting.kernels.layout import MISSING_RANK, SPARSE, Record, Records


@helper
def _send(entry: int, is_left: bool, goes_left: Bytes) -> None:
    byte, bit = row_of(entry) >> 3, entry & 7
    goes_left[byte] = goes_left[byte] & ~(1 << bit) | is_left << bit


@inlined
def _side_as_sent(entry: int, goes_left: Bytes) -> int:
    return goes_left[row_of(entry) >> 3] >> (entry & 7) & 1


@inlined
def _side_as_listed(sample: int, clue: tuple[Flags, bool]) -> int:
    is_listed, usual_goes_left = clue
    return int(is_listed[np.uint64(row_of(sample))] != usual_goes_left)


_partition, _partition_by_list = partition_by(_side_as_sent), partition_by(_side_as_listed)


@helper
def partition_columns(
    parent: Record,
    thread: int,
    n_threads: int,
    columns: Records,
    entries: Ints,
    goes_left: Bytes,
    right_side: Ints,
) -> None:
    """Partition the dense ones among the features that this thread is going to search."""
    start, stop, is_alone = np.uint64(parent.start), np.uint64(parent.stop), n_threads == 1
    for index in range(thread, len(entries) if is_alone else len(columns), n_threads):
        slot = index if is_alone else columns[index].slot
        if slot == SPARSE:
            continue
        own = entries[np.uint64(slot)][start:stop]
        # A constant column stays constant, so its rows are never read again.
        if ranks_differ(own[0], own[-1]):
            _partition(own, goes_left, right_side)


@inlined
def _send_by_subset(
    entries: Ints,
    node: Record,
    growth: Growth,
    scratch: Scratch,
    levels: Levels,
    medians: MedianSpace | None,
) -> None:
    # Finding the subset again is cheaper than keeping one for every column that led for a time.
    on_left = levels.best_on_left
    if medians is not None and growth.settings[0].criterion == ABSOLUTE_ERROR:
        n_levels, n_passed = as_ranked_levels(entries, node, growth, levels, scratch), 0
        for item in levels.sort.items[:n_levels]:
            on_left[item] = n_passed < node.split_position
            n_passed += levels.n_samples[item]
    else:
        n_tallied = 0 if growth.settings[0].by_mean else tally_node(node, growth, scratch.tally)
        n_levels = best_subset(entries, node, growth, levels, scratch.tally)[1]
        clear_tally(scratch.tally, n_tallied)

    has_missing = rank_of(entries[-1]) == MISSING_RANK
    n_present_levels = n_levels - has_missing
    left_weight = n_left_levels = 0
    for level in range(n_levels):
        left_weight += levels.int_weight[level] * on_left[level]
        n_left_levels += on_left[level] and level < n_present_levels

    if n_left_levels == 0 or n_left_levels == n_present_levels:
        swap_sides = n_left_levels == 0  # Present values go left, and missing ones right.
        node.n_left_levels = 0
    else:
        # The lighter side goes left. Of equal sides, the one with the first level does.
        left_is_heavier = 2 * left_weight > node.int_weight
        is_tie = 2 * left_weight == node.int_weight
        swap_sides = left_is_heavier or (is_tie and not on_left[0])
        node.n_left_levels = n_present_levels - n_left_levels if swap_sides else n_left_levels
    node.missing_left = has_missing and on_left[n_levels - 1] != swap_sides

    level = 0
    for i in range(len(entries)):
        level += i > 0 and ranks_differ(entries[i], entries[i - 1])
        _send(entries[i], on_left[level] != swap_sides, growth.goes_left)


@helper
def _is_left(place: int, position: int, n_present: int, node: Record) -> bool:
    return place < position or (place >= n_present and bool(node.missing_left))


@helper
def _send_by_threshold(entries: Ints, node: Record, goes_left: Bytes) -> None:
    n_present, position = count_present(entries), np.int64(node.split_position)
    for i in range(len(entries)):
        _send(entries[i], _is_left(i, position, n_present, node), goes_left)
    node.row_below, node.row_above = row_of(entries[position - 1]), row_of(entries[position])


@helper
def _part_short_list(
    entries: Ints, stand_in: int, node: Record, samples: Ints, is_listed: Flags, right_side: Ints
) -> int:
    """Part the samples by a threshold, without a list of the usual ones. Returns the left size.

    The stand-in must name a row of the table that has the usual value.
    """
    n_present, position = count_present(entries), np.int64(node.split_position)
    position -= (len(samples) - len(entries)) * (position > stand_in)
    usual_goes_left = _is_left(stand_in, position, n_present, node)
    for i in range(len(entries)):
        if _is_left(i, position, n_present, node) != usual_goes_left:
            is_listed[row_of(entries[i])] = True
    n_left = _partition_by_list(samples, (is_listed, usual_goes_left), right_side)
    for entry in entries:
        is_listed[row_of(entry)] = False
    node.row_below, node.row_above = row_of(entries[position - 1]), row_of(entries[position])
    return n_left


@helper
def start_node(node: Record, start: int, stop: int, depth: int, seed: int) -> None:
    node.start, node.stop, node.depth, node.seed = start, stop, depth, seed
    node.left_child, node.feature = NO_NODE, NO_FEATURE


@inlined
def make_children(
    parent: Record,
    left_child: int,
    growth: Growth,
    scratch: Scratch,
    extras: Extras,
    levels: Levels | None,
    listing: Listing | None,
) -> None:
    start, stop, feature = np.int64(parent.start), np.int64(parent.stop), np.int64(parent.feature)
    samples, column, stand_in = growth.samples[start:stop], growth.columns[feature], NO_STAND_IN
    if listing is not None and is_listed_anew(column, listing):
        is_linked = len(samples) <= growth.settings[0].most_linked_rows
        # Where dense columns are partitioned too, every row must be sent to its side.
        is_whole = column.is_category or growth.entries.size > 0
        if column.slot == SPARSE:
            prepare_sparse_lists(samples, is_linked, feature, listing)
        first, size, stand_in = list_entries(samples, feature, column, is_linked, is_whole, listing)
        entries = listing.entries[first : first + size]
    else:
        entries = growth.entries[np.uint64(column.slot)][start:stop]
    has_missing, right_side = rank_of(entries[-1]) == MISSING_RANK, scratch.right_side
    if listing is not None and stand_in != NO_STAND_IN:
        entries[stand_in] = listing.sparse_entries[column.start + column.stand_in]
        middle = start + _part_short_list(
            entries, stand_in, parent, samples, listing.is_listed, right_side
        )
    else:
        if levels is not None and column.is_category:
            _send_by_subset(entries, parent, growth, scratch, levels, extras.medians)
        else:
            _send_by_threshold(entries, parent, growth.goes_left)
        middle = start + _partition(samples, growth.goes_left, right_side)

    parent.left_child = left_child
    left, right = growth.nodes[left_child], growth.nodes[left_child + 1]
    start_node(left, start, middle, parent.depth + 1, mix(parent.seed, np.int64(0)))
    start_node(right, middle, stop, parent.depth + 1, mix(parent.seed, np.int64(1)))
    measure_nodes(
        growth.nodes[left_child : left_child + 2],
        growth,
        scratch.tally,
        extras.medians,
        extras.means,
    )
    if not (column.is_category or has_missing):
        parent.missing_left = left.weight > right.weight
