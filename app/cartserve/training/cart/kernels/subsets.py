"""The best subset of one category column at one node. Missing is one more level.

A search plans a list of moves, each of one level to the other side, and tries the subset that
each move leaves on the left.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.cart.kernels.impurity import (
    class_proxy,
    class_term,
    mean_proxy,
    poisson_proxy,
)
from cartserve.training.cart.kernels.layout import (
    ENTROPY,
    EXHAUSTIVE_LEVELS,
    POISSON,
    ClassTally,
    Growth,
    Levels,
    Scratch,
)
from cartserve.training.cart.kernels.node_statistics import least_child_weight
from cartserve.training.sorting.kernels.bucket_sort import sort_pairs
from cartserve.training.sorting.kernels.entries import (
    class_of,
    pack_entry,
    rank_of,
    ranks_differ,
    row_of,
)
from cartserve.training.sorting.kernels.layout import MISSING_RANK, Record

_MOST_CLASS_ORDERS = 8
_MOST_REFINEMENTS = 4
_PROJECTION_SCALE = 2.0**60
_NO_BIN = _NO_MOVE = -1


@helper
def _gather_levels(
    entries: Ints, node: Record, growth: Growth, levels: Levels, tally: ClassTally
) -> int:
    """Sum up the rows of each level, and return the number of levels."""
    settings = growth.settings[0]
    if not settings.by_mean:
        for i in range(node.n_classes):
            levels.latest_bin[tally.present[i]] = _NO_BIN
    level, n_bins = -1, 0
    for i in range(len(entries)):
        entry = entries[i]
        if i == 0 or ranks_differ(entry, entries[i - 1]):
            level += 1
            levels.n_samples[level] = levels.int_weight[level] = 0
            levels.bin_starts[level] = n_bins
            if settings.by_mean:
                levels.bin_class[n_bins] = levels.bin_sum[n_bins] = 0
                n_bins += 1
        weight = growth.int_weights[row_of(entry)] if settings.is_weighted else 1
        levels.n_samples[level] += 1
        levels.int_weight[level] += weight
        label = class_of(entry)
        if settings.is_regression:
            levels.bin_sum[level] += growth.int_targets[row_of(entry)]
        elif settings.by_mean:
            levels.bin_sum[level] += weight * label
        elif levels.latest_bin[label] < levels.bin_starts[level]:  # New in this level.
            levels.latest_bin[label] = n_bins
            levels.bin_class[n_bins], levels.bin_sum[n_bins] = label, weight
            n_bins += 1
        else:
            levels.bin_sum[levels.latest_bin[label]] += weight
    levels.bin_starts[level + 1] = n_bins
    return level + 1


@helper
def _try_moves(
    n_moves: int,
    n_levels: int,
    best_proxy: float,
    node: Record,
    growth: Growth,
    levels: Levels,
    tally: ClassTally,
) -> tuple[float, bool]:
    """Keep any subset that beats `best_proxy`, and return the best proxy after that.

    Also tells whether a limit on the leaves' size ruled out a better one.
    """
    settings, table, node_weight = growth.settings[0], growth.entropy_table, node.int_weight
    entropy, weighted = settings.criterion == ENTROPY, settings.is_weighted
    for i in range(node.n_classes):
        tally.left[tally.present[i]] = 0
    for level in range(n_levels):
        levels.on_left[level] = False
    least_weight = least_child_weight(node, growth)
    best_move, best_ruled_out = _NO_MOVE, -np.inf
    n_left = left_weight = left_sum = left_terms = 0
    right_terms = node.class_terms
    for move in range(n_moves):
        level = levels.moves[move]
        sign = -1 if levels.on_left[level] else 1
        levels.on_left[level] = sign > 0
        n_left += sign * levels.n_samples[level]
        left_weight += sign * levels.int_weight[level]
        if settings.by_mean:
            left_sum += sign * levels.bin_sum[level]
            total = node.int_target_sum
            if settings.criterion == POISSON:
                proxy = poisson_proxy(left_sum, left_weight, total, node_weight, best_proxy)
            else:
                proxy = mean_proxy(left_sum, left_weight, total, node_weight)
        else:
            for index in range(levels.bin_starts[level], levels.bin_starts[level + 1]):
                label = levels.bin_class[index]
                before, total = tally.left[label], tally.total[label]
                after = tally.left[label] = before + sign * levels.bin_sum[index]
                left_terms += class_term(after, node_weight, entropy, weighted, table)
                left_terms -= class_term(before, node_weight, entropy, weighted, table)
                right_terms += class_term(total - after, node_weight, entropy, weighted, table)
                right_terms -= class_term(total - before, node_weight, entropy, weighted, table)
            proxy = class_proxy(
                left_terms, right_terms, left_weight, node_weight, entropy, weighted, table
            )
        n_right = node.stop - node.start - n_left
        is_too_light = min(left_weight, node_weight - left_weight) < least_weight
        if is_too_light or min(n_left, n_right) < settings.min_samples_leaf:
            best_ruled_out = max(best_ruled_out, proxy)
        elif proxy > best_proxy:
            best_proxy, best_move = proxy, move

    if best_move != _NO_MOVE:
        for level in range(n_levels):
            levels.best_on_left[level] = False
        for move in range(best_move + 1):
            level = levels.moves[move]
            levels.best_on_left[level] = not levels.best_on_left[level]
    return best_proxy, best_ruled_out > best_proxy


@helper
def _plan_every_subset(n_levels: int, levels: Levels) -> int:
    """A Gray code: each subset is one move from the last. The last level stays on the right."""
    n_moves = (1 << (n_levels - 1)) - 1
    for number in range(1, n_moves + 1):
        lowest_set_bit = 0
        while not number >> lowest_set_bit & 1:
            lowest_set_bit += 1
        levels.moves[number - 1] = lowest_set_bit
    return n_moves


@helper
def _plan_in_order(n_levels: int, by_mean: bool, levels: Levels) -> int:
    """Order levels by their mean, or by their class shares along `levels.direction`."""
    space = levels.sort
    for level in range(n_levels):
        projection = 0  # An integer, so that the order of bins cannot show.
        for index in range(levels.bin_starts[level], levels.bin_starts[level + 1]):
            share = levels.bin_sum[index] / levels.int_weight[level]
            projection += int(share * levels.direction[levels.bin_class[index]] * _PROJECTION_SCALE)
        mean = levels.bin_sum[level] / levels.int_weight[level]
        space.values[level] = mean if by_mean else projection
        space.items[level] = level
    sort_pairs(space, n_levels)
    for move in range(n_levels - 1):
        levels.moves[move] = space.items[move]
    return n_levels - 1


@helper
def _aim_at_class(nth: int, node: Record, levels: Levels, tally: ClassTally) -> None:
    """Point `direction` at the `nth` heaviest class. Call it with 0, then 1, and so on."""
    for i in range(nth + 1, node.n_classes):
        chosen, other = tally.present[nth], tally.present[i]
        is_tie = tally.total[other] == tally.total[chosen]
        if tally.total[other] > tally.total[chosen] or (is_tie and other < chosen):
            tally.present[nth], tally.present[i] = other, chosen
    for i in range(node.n_classes):
        levels.direction[tally.present[i]] = i == nth


@helper
def _aim_across_best(n_levels: int, node: Record, levels: Levels, tally: ClassTally) -> None:
    """Point `direction` from the class shares on one side of the best subset to the other's."""
    left_weight = 0
    for i in range(node.n_classes):
        tally.left[tally.present[i]] = 0
    for level in range(n_levels):
        if levels.best_on_left[level]:
            left_weight += levels.int_weight[level]
            for index in range(levels.bin_starts[level], levels.bin_starts[level + 1]):
                tally.left[levels.bin_class[index]] += levels.bin_sum[index]
    for i in range(node.n_classes):
        label = tally.present[i]
        right_share = (tally.total[label] - tally.left[label]) / (node.int_weight - left_weight)
        levels.direction[label] = tally.left[label] / left_weight - right_share


@helper
def best_subset(
    entries: Ints, node: Record, growth: Growth, levels: Levels, tally: ClassTally
) -> tuple[float, int]:
    """The best proxy and the number of levels. The subset is left in `levels.best_on_left`."""
    by_mean = growth.settings[0].by_mean
    n_levels = _gather_levels(entries, node, growth, levels, tally)
    has_missing = rank_of(entries[-1]) == MISSING_RANK
    can_try_all = n_levels - has_missing <= EXHAUSTIVE_LEVELS
    # With a mean or two classes, one order holds the optimum, unless the leaf size rules it out.
    one_order_suffices = node.n_classes <= 2
    n_class_orders = 1 if one_order_suffices else min(node.n_classes, _MOST_CLASS_ORDERS)

    best_proxy = -np.inf
    try_all = can_try_all and not one_order_suffices
    for attempt in range(n_class_orders + _MOST_REFINEMENTS):
        is_refinement = attempt >= n_class_orders
        if try_all:
            n_moves = _plan_every_subset(n_levels, levels)
        else:
            if is_refinement:
                _aim_across_best(n_levels, node, levels, tally)
            elif not by_mean:
                _aim_at_class(attempt, node, levels, tally)
            n_moves = _plan_in_order(n_levels, by_mean, levels)
        proxy_before = best_proxy
        best_proxy, ruled_out = _try_moves(
            n_moves, n_levels, best_proxy, node, growth, levels, tally
        )
        if try_all:
            break
        if one_order_suffices:
            try_all = can_try_all and ruled_out
            if not try_all:
                break
        elif is_refinement and best_proxy == proxy_before:
            break
        elif attempt + 1 == n_class_orders and best_proxy == -np.inf:
            break  # There is no subset to refine.
    return best_proxy, n_levels


@helper
def as_ranked_levels(
    entries: Ints, node: Record, growth: Growth, levels: Levels, scratch: Scratch
) -> int:
    """For absolute error: copy the entries to `right_side`, as a number column to be cut.

    Levels lie in order of their targets' mean rank, as `sort.items` then lists them. No order is
    known to hold the optimum. Returns the number of levels.
    """
    n_levels = _gather_levels(entries, node, growth, levels, scratch.tally)
    _plan_in_order(n_levels, growth.settings[0].by_mean, levels)
    starts = levels.bin_starts  # The bins have done their work.
    for level in range(n_levels):
        starts[level + 1] = starts[level] + levels.n_samples[level]
    n_copied = 0
    for rank in range(n_levels):
        level = levels.sort.items[rank]
        for entry in entries[starts[level] : starts[level + 1]]:
            scratch.right_side[n_copied] = pack_entry(rank, class_of(entry), row_of(entry))
            n_copied += 1
    return n_levels
