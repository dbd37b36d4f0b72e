"""Split nodes. A split has three steps, of which threads can share the middle one.

1. `_make_children` sends the parent's rows to its sides, and measures the two children.
2. `_search_children` partitions the columns, and finds each child's best split among them.
3. `_queue_children` keeps the best of all threads' splits, if it gains enough.

Numba drops the code for one of the `Extras` only where that is an argument of its own, and is
tested with `is not None`. So a function that tests one takes it beside the rest.
"""

import numpy as np

from cartserve.basics.arrays import Bytes, Flags, Ints
from cartserve.compiled.compiling import helper, inlined, kernel
from cartserve.compiled.mixing import mix
from cartserve.compiled.partitioning import partition_by
from cartserve.training.cart.kernels.frontier import pop, push
from cartserve.training.cart.kernels.impurity import proxy_without_gain
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_ERROR,
    ALONE,
    LARGEST_FIRST,
    NO_FEATURE,
    NO_NODE,
    NO_STAND_IN,
    ROUNDING,
    ClassTally,
    Extras,
    Growth,
    Levels,
    Listing,
    MedianSpace,
    Scratch,
)
from cartserve.training.cart.kernels.medians import list_rungs
from cartserve.training.cart.kernels.node_entries import (
    has_no_link,
    list_entries,
    prepare_sparse_lists,
)
from cartserve.training.cart.kernels.node_statistics import (
    clear_tally,
    measure_nodes,
    tally_classes,
)
from cartserve.training.cart.kernels.small_nodes import is_plain, search_small_node
from cartserve.training.cart.kernels.subsets import as_ranked_levels, best_subset
from cartserve.training.cart.kernels.thresholds import best_threshold
from cartserve.training.cart.kernels.ties import beats, rank_gap_between
from cartserve.training.sorting.kernels.entries import count_present, rank_of, ranks_differ, row_of
from cartserve.training.sorting.kernels.layout import MISSING_RANK, SPARSE, Record, Records
from cartserve.training.sorting.kernels.levels import chance_gains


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
def _partition_columns(
    parent: Record, thread: int, n_threads: int, entries: Ints, goes_left: Bytes, right_side: Ints
) -> None:
    start, stop = np.uint64(parent.start), np.uint64(parent.stop)
    for slot in range(thread, len(entries), n_threads):
        own = entries[np.uint64(slot)][start:stop]
        # A constant column stays constant, so its rows are never read again.
        if ranks_differ(own[0], own[-1]):
            _partition(own, goes_left, right_side)


@helper
def _tally_node(node: Record, growth: Growth, tally: ClassTally) -> int:
    """Returns the number of classes that the tally must be cleared of afterwards."""
    samples = growth.samples[node.start : node.stop]
    return tally_classes(samples, growth.int_weights, growth.settings[0].is_weighted, tally)


@helper
def _swap_drawn(place: int, seed: int, features: Ints) -> int:
    """Take one step of a shuffle, or take it back. Returns the feature that is then in `place`."""
    other = place + mix(seed, place + 2) % (len(features) - place)
    features[place], features[other] = features[other], features[place]
    return features[place]


@inlined
def _is_listed_anew(column: Record, listing: Listing) -> bool:
    return column.slot == SPARSE or len(listing.ranks) > 0


@inlined
def _find_best_split(
    node: Record,
    thread: int,
    n_threads: int,
    best: Record,
    growth: Growth,
    scratch: Scratch,
    extras: Extras,
    levels: Levels | None,
    listing: Listing | None,
    medians: MedianSpace | None,
) -> None:
    best.penalized_proxy, best.rank_gap, best.feature = -np.inf, np.inf, NO_FEATURE
    if not node.can_split:
        return
    settings, samples = growth.settings[0], growth.samples[node.start : node.stop]
    n_tallied = 0 if settings.by_mean else _tally_node(node, growth, scratch.tally)
    by_median = settings.criterion == ABSOLUTE_ERROR
    if medians is not None and by_median:
        list_rungs(node, growth, medians)
    penalty_per_level = settings.category_penalty * node.proxy_of_one_row
    no_gain = proxy_without_gain(settings, node, growth.entropy_table)
    is_small = len(samples) <= settings.small_node_rows
    if is_small and search_small_node(
        node,
        settings.min_samples_leaf,
        thread,
        n_threads,
        growth.columns,
        growth.entries,
        growth.int_weights,
        growth.int_targets,
        best,
    ):
        return
    is_linked = len(samples) <= settings.most_linked_rows
    if listing is not None and len(listing.sparse_entries):
        prepare_sparse_lists(samples, is_linked, np.int64(NO_FEATURE), listing)
    needs_every_row = by_median or settings.min_weight_fraction_leaf > 0
    n_drawn = n_tried = 0
    for place in range(thread, len(growth.columns), n_threads):
        feature = place
        if settings.max_features < len(growth.columns):
            # Constant columns do not count. Drawing goes on until some column can split, and
            # gains more than any handicap of its own.
            is_found = best.penalized_proxy > no_gain or best.penalized_proxy == best.proxy
            if n_tried >= settings.max_features and best.feature != NO_FEATURE and is_found:
                break
            feature, n_drawn = _swap_drawn(place, node.seed, scratch.features), n_drawn + 1
        column, stand_in = growth.columns[feature], NO_STAND_IN
        # The only subset of two levels is found as a threshold too.
        by_subset = column.is_category and (column.n_distinct > 2 or column.n_missing > 0)
        by_subset |= column.is_category and (needs_every_row or column.slot != SPARSE)
        if listing is not None and _is_listed_anew(column, listing):
            if is_linked and column.slot == SPARSE and has_no_link(feature, listing):
                continue
            is_whole = needs_every_row or by_subset
            start, size, stand_in = list_entries(
                samples, feature, column, is_linked, is_whole, listing
            )
            entries = listing.entries[start : start + size]
        else:
            entries = growth.entries[np.uint64(column.slot)][node.start : node.stop]
        if not len(entries) or not ranks_differ(entries[0], entries[-1]):
            continue
        if is_small and column.slot != SPARSE and is_plain(column, entries[-1]):
            continue
        n_tried += 1
        n_levels, position, missing_left = 2, 0, False
        if levels is not None and by_subset and not by_median:
            proxy, n_levels = best_subset(entries, node, growth, levels, scratch.tally)
        else:
            if medians is not None and levels is not None and by_subset:
                n_levels = as_ranked_levels(entries, node, growth, levels, scratch)
                entries = scratch.right_side[: len(entries)]
            proxy, position, missing_left = best_threshold(
                entries,
                stand_in,
                node,
                column.direction,
                best.penalized_proxy,
                growth,
                scratch,
                medians,
                extras.means,
                extras.classes,
                extras.sums,
            )
        if column.is_category:  # `_send_by_subset` settles the sides.
            by_chance = chance_gains(n_levels, len(samples), column.n_distinct)
            penalized_proxy = proxy - penalty_per_level * by_chance
            rank_gap = 0.0 if column.is_date_part else 1 / n_levels
        elif proxy >= best.penalized_proxy:
            penalized_proxy = proxy
            rank_gap = rank_gap_between(entries[position - 1], entries[position], column)
        else:
            continue
        if proxy > -np.inf and beats(penalized_proxy, rank_gap, column.tie_rank, best):
            best.proxy, best.penalized_proxy = proxy, penalized_proxy
            best.rank_gap, best.tie_rank = rank_gap, column.tie_rank
            best.feature, best.missing_left = feature, missing_left
            best.split_position = position + (len(samples) - len(entries)) * (position > stand_in)
    # Each node's draw starts from the tie order, so that the table's own cannot show.
    for place in range(n_drawn - 1, -1, -1):
        _swap_drawn(place, node.seed, scratch.features)
    clear_tally(scratch.tally, n_tallied)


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
        n_tallied = 0 if growth.settings[0].by_mean else _tally_node(node, growth, scratch.tally)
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
def _start_node(node: Record, start: int, stop: int, depth: int, seed: int) -> None:
    node.start, node.stop, node.depth, node.seed = start, stop, depth, seed
    node.left_child, node.feature = NO_NODE, NO_FEATURE


@inlined
def _make_children(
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
    if listing is not None and _is_listed_anew(column, listing):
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
    _start_node(left, start, middle, parent.depth + 1, mix(parent.seed, np.int64(0)))
    _start_node(right, middle, stop, parent.depth + 1, mix(parent.seed, np.int64(1)))
    measure_nodes(
        growth.nodes[left_child : left_child + 2],
        growth,
        scratch.tally,
        extras.medians,
        extras.means,
    )
    if not (column.is_category or has_missing):
        parent.missing_left = left.weight > right.weight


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
        _partition_columns(
            nodes[parent], thread, n_threads, growth.entries, growth.goes_left, scratch.right_side
        )
    for side in range(1 if parent == NO_NODE else 2):
        best = best_splits[thread, side]
        _find_best_split(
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
            _start_node(nodes[0], zero, n_samples, zero, mix(growth.settings[0].seed, one))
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
            _make_children(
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
