"""Find a node's best split, among one thread's share of the columns or among those it draws."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.compiled.mixing import mix
from cartserve.training.cart.kernels.impurity import proxy_without_gain
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_ERROR,
    NO_FEATURE,
    NO_STAND_IN,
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
    tally_classes,
)
from cartserve.training.cart.kernels.small_nodes import is_plain, search_small_node
from cartserve.training.cart.kernels.subsets import as_ranked_levels, best_subset
from cartserve.training.cart.kernels.thresholds import best_threshold
from cartserve.training.cart.kernels.ties import beats, rank_gap_between
from cartserve.training.sorting.kernels.entries import ranks_differ
from cartserve.training.sorting.kernels.layout import SPARSE, Record
from cartserve.training.sorting.kernels.levels import chance_gains


@helper
def tally_node(node: Record, growth: Growth, tally: ClassTally) -> int:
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
def is_listed_anew(column: Record, listing: Listing) -> bool:
    return column.slot == SPARSE or len(listing.ranks) > 0


@inlined
def find_best_split(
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
    n_tallied = 0 if settings.by_mean else tally_node(node, growth, scratch.tally)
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
        if column.is_hidden:
            continue
        # The only subset of two levels is found as a threshold too.
        by_subset = column.is_category and (column.n_distinct > 2 or column.n_missing > 0)
        by_subset |= column.is_category and (needs_every_row or column.slot != SPARSE)
        if listing is not None and is_listed_anew(column, listing):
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
            rank_gap = 0.0 if column.is_part else 1 / n_levels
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
