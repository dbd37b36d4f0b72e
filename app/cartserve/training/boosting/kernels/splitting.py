"""A node's best split, from its histogram.

A side's *leaf gain* is twice the loss that its best step would save. A split's gain is the leaf
gain of its two sides together, less that of the node alone.
"""

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.compiling import helper
from cartserve.compiled.mixing import mix
from cartserve.training.boosting.kernels.layout import (
    BY_LEVELS,
    GRADIENT,
    HESSIAN,
    NO_BIN,
    WORD_ODDS,
    Record,
    Records,
    Scratch,
    Share,
)
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS
from cartserve.training.sorting.kernels.levels import chance_gains

_ROUNDING = 1e-9
_FEWEST_TRIES = 2
_PRIOR_ROWS = 10
"""Levels are ordered as if each also held so many rows at the node's mean."""


@helper
def count_of(sum_hessians: int, settings: Record) -> int:
    return sum_hessians & ((1 << settings.count_bits) - 1)


@helper
def curvature_of(sum_hessians: int, settings: Record, grid: Record) -> float:
    return (sum_hessians >> settings.count_bits) + grid.l2_regularization


@helper
def best_step(sum_gradients: int, curvature: float, node: Record) -> float:
    """Newton's step, within the node's bounds."""
    return min(max(-sum_gradients / curvature, node.lowest_step), node.highest_step)


@helper
def _leaf_gain(sum_gradients: int, curvature: float, step: float) -> float:
    return -step * (2.0 * sum_gradients + curvature * step)


@helper
def _leaf_gain_of_sides(
    gradients: int, hessians: int, direction: int, node: Record, settings: Record, grid: Record
) -> float:
    """With these sums on the left. It is 0 for a split that is not allowed."""
    right_gradients, right_hessians = node.sum_gradients - gradients, node.sum_hessians - hessians
    fewest_rows = min(count_of(hessians, settings), count_of(right_hessians, settings))
    if fewest_rows < settings.min_samples_leaf:
        return 0.0
    left, right = (
        curvature_of(hessians, settings, grid),
        curvature_of(right_hessians, settings, grid),
    )
    left_step, right_step = (
        best_step(gradients, left, node),
        best_step(right_gradients, right, node),
    )
    if (right_step - left_step) * direction < 0:
        return 0.0
    return _leaf_gain(gradients, left, left_step) + _leaf_gain(right_gradients, right, right_step)


@helper
def _scan_thresholds(
    histogram: Ints,
    column: Record,
    node: Record,
    settings: Record,
    grid: Record,
    best: Record,
    bar: float,
) -> float:
    """Returns the greatest leaf gain, whose split is then in `best`, or else `bar`."""
    stride, first = 1, 0
    if settings.rows_per_threshold and column.n_bins > _FEWEST_TRIES:
        n_tries = count_of(node.sum_hessians, settings) // settings.rows_per_threshold
        stride = -(-column.n_bins // max(_FEWEST_TRIES, n_tries))
        first = mix(node.seed, -1 - column.tie_rank) % stride
    n_bins, bits, l2 = column.n_bins, settings.count_bits, grid.l2_regularization
    has_missing = histogram[n_bins, HESSIAN] > 0
    for missing_left in range(1 + has_missing):
        gradients = histogram[n_bins, GRADIENT] * missing_left
        hessians = histogram[n_bins, HESSIAN] * missing_left
        due = first
        for number in range(n_bins):
            gradients += histogram[number, GRADIENT]
            hessians += histogram[number, HESSIAN]
            if number != due and number < n_bins - 1:
                continue
            due += stride
            # Bounds only lower a gain, so most bins are ruled out here, without a division.
            left, right = np.float64(gradients), np.float64(node.sum_gradients - gradients)
            left_curvature = (hessians >> bits) + l2
            right_curvature = ((node.sum_hessians - hessians) >> bits) + l2
            unbounded = left * left * right_curvature + right * right * left_curvature
            if unbounded < bar * (1 - _ROUNDING) * left_curvature * right_curvature:
                continue
            # The last bin parts present values from missing ones, which no constraint speaks of.
            direction = column.direction if number < n_bins - 1 else 0
            leaf_gain = _leaf_gain_of_sides(gradients, hessians, direction, node, settings, grid)
            if leaf_gain > bar:
                bar, best.last_left_bin, best.missing_left = leaf_gain, number, missing_left
                best.left_gradients, best.left_hessians = gradients, hessians
    return bar


@helper
def _order_levels(
    histogram: Ints, n_bins: int, node: Record, settings: Record, levels: Ints, keys: Floats
) -> int:
    """List the bins that hold any rows, by their smoothed steps. Returns how many."""
    n_levels = 0
    prior_share = _PRIOR_ROWS / count_of(node.sum_hessians, settings)
    prior_gradient = prior_share * node.sum_gradients
    prior_hessian = prior_share * (node.sum_hessians >> settings.count_bits)
    for number in range(OTHER_LEVELS + 1, n_bins + 1):
        hessians = histogram[number, HESSIAN]
        if not count_of(hessians, settings):
            continue
        gradient = histogram[number, GRADIENT] + prior_gradient
        key, hole = gradient / ((hessians >> settings.count_bits) + prior_hessian), n_levels
        while hole and keys[hole - 1] > key:
            levels[hole], keys[hole] = levels[hole - 1], keys[hole - 1]
            hole -= 1
        levels[hole], keys[hole] = number, key
        n_levels += 1
    return n_levels


@helper
def _list_ranks(histogram: Ints, n_bins: int, node: Record, settings: Record, levels: Ints) -> int:
    """Like `_order_levels`, for bins that have their order. Gaps join the end that suits them."""
    missing = histogram[n_bins]
    own = np.float64(missing[GRADIENT]) * (node.sum_hessians >> settings.count_bits)
    is_first = own > np.float64(node.sum_gradients) * (missing[HESSIAN] >> settings.count_bits)
    n_levels = 0
    for place in range(1, n_bins + 1):
        number = place if not is_first else place - 1 if place > 1 else n_bins
        levels[n_levels] = number
        n_levels += count_of(histogram[number, HESSIAN], settings) > 0
    return n_levels


@helper
def _scan_levels(
    histogram: Ints,
    column: Record,
    levels: Ints,
    node: Record,
    settings: Record,
    grid: Record,
    best: Record,
    bar: float,
) -> float:
    """Like `_scan_thresholds`. The left side is a run of `levels` from either end.

    It is never the larger side, which all rare and new levels follow.
    """
    n_bins, n_rows = column.n_bins, count_of(node.sum_hessians, settings)
    most_rows, handicap = n_rows // 2, 0.0
    if not column.is_ranked:
        handicap = grid.chance_gain * chance_gains(len(levels), n_rows, n_bins - 1)
    first = stop = 0
    for backwards in range(2):
        gradients = hessians = 0
        for n_passed in range(1, len(levels) + 1):
            number = levels[len(levels) - n_passed if backwards else n_passed - 1]
            gradients += histogram[number, GRADIENT]
            hessians += histogram[number, HESSIAN]
            is_only_missing = n_passed == 1 and number == n_bins
            if count_of(hessians, settings) > most_rows and not is_only_missing:
                break
            leaf_gain = _leaf_gain_of_sides(gradients, hessians, np.int64(0), node, settings, grid)
            if leaf_gain - handicap > bar:
                bar, best.left_gradients, best.left_hessians = (
                    leaf_gain - handicap,
                    gradients,
                    hessians,
                )
                first = len(levels) - n_passed if backwards else 0
                stop = first + n_passed
    if stop - first == 1 and levels[first] == n_bins:
        # A model's trees keep present values on the left of such a split.
        best.last_left_bin, best.missing_left = n_bins - 1, False
        best.left_gradients = node.sum_gradients - best.left_gradients
        best.left_hessians = node.sum_hessians - best.left_hessians
    elif stop:
        best.last_left_bin, best.missing_left = BY_LEVELS, False
        for byte in range(len(best.left_levels)):
            best.left_levels[byte] = 0
        for number in levels[first:stop]:
            best.missing_left |= number == n_bins
            best.left_levels[number >> 3] |= (number < n_bins) << (number & 7)
    return bar


@helper
def _draw_features(seed: int, count: int, features: Ints, is_drawn: Flags) -> None:
    for place in range(len(features)):
        features[place], is_drawn[place] = place, False
    for place in range(count):
        other = place + mix(seed, place + 2) % (len(features) - place)
        features[place], features[other] = features[other], features[place]
        is_drawn[features[place]] = True


@helper
def _centre_threshold(
    histogram: Ints, n_bins: int, node: Record, settings: Record, best: Record
) -> None:
    """Put it midway through any empty bins, and send gaps that were not met to the larger side."""
    if histogram[n_bins, HESSIAN] == 0:
        n_left = count_of(best.left_hessians, settings)
        best.missing_left = 2 * n_left > count_of(node.sum_hessians, settings)
    below = above = best.last_left_bin
    while below >= 0 and histogram[below, HESSIAN] == 0:
        below -= 1
    while above + 1 < n_bins and histogram[above + 1, HESSIAN] == 0:
        above += 1
    if below < 0:  # Only missing values are on the left.
        best.missing_left = False
        best.left_gradients = node.sum_gradients - best.left_gradients
        best.left_hessians = node.sum_hessians - best.left_hessians
    parts_presence = below < 0 or above + 1 == n_bins
    best.last_left_bin = n_bins - 1 if parts_presence else (below + above) // 2


@helper
def find_best_split(
    node: Record,
    histogram: Ints,
    columns: Records,
    settings: Record,
    share: Share,
    scratch: Scratch,
    best: Record,
) -> None:
    """Among this thread's share of the columns. Of equal splits, the earlier column's wins."""
    grid = scratch.grid[0]
    curvature = curvature_of(node.sum_hessians, settings, grid)
    own_leaf_gain = _leaf_gain(node.sum_gradients, curvature, node.step)
    bar, best.column = max(0.0, own_leaf_gain + abs(own_leaf_gain) * _ROUNDING), -1
    draws = settings.max_features < len(scratch.features)
    if draws:
        _draw_features(node.seed, settings.max_features, scratch.features, scratch.is_drawn)
    first_word = len(columns) - settings.n_words
    for index in range(share[0], share[1]):
        if index >= first_word and mix(node.seed, -1 - index) % WORD_ODDS >= settings.word_odds:
            continue
        column = columns[np.uint64(index)]
        if draws and index < first_word and not scratch.is_drawn[column.tie_rank]:
            continue
        if column.usual_bin != NO_BIN:
            usual = histogram[np.uint64(column.first_bin + column.usual_bin), HESSIAN]
            if count_of(node.sum_hessians - usual, settings) < settings.min_samples_leaf:
                continue  # One side of any split would have only rows that are not usual.
        own = histogram[np.uint64(column.first_bin) :]
        if column.is_category:
            levels, n_bins = scratch.levels, column.n_bins
            if column.is_ranked:
                n_levels = _list_ranks(own, n_bins, node, settings, levels)
            else:
                n_levels = _order_levels(own, n_bins, node, settings, levels, scratch.keys)
            leaf_gain = _scan_levels(
                own, column, levels[:n_levels], node, settings, grid, best, bar
            )
        else:
            leaf_gain = _scan_thresholds(own, column, node, settings, grid, best, bar)
        if leaf_gain > bar:
            bar, best.column, best.leaf_gain = leaf_gain, index, leaf_gain
            best.gain = leaf_gain - own_leaf_gain
    if best.column >= 0 and not columns[best.column].is_category:
        column = columns[best.column]
        _centre_threshold(histogram[column.first_bin :], column.n_bins, node, settings, best)
