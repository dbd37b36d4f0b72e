"""The best threshold in one number column at one node.

Each scan starts with the entries `missing` on the left. It moves `entries` there one by one, and
tries every position from `first` to `last` that lies between two ranks. It returns the best
proxy and its position. Only `_scan_sums` and `_scan_classes` take a list with a stand-in: once
that is on the left, all rows are but those listed after it.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.cart.kernels.impurity import (
    class_proxy,
    class_term,
    mean_proxy,
    poisson_proxy,
    two_class_entropy_proxy,
)
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_ERROR,
    ENTROPY,
    NO_STAND_IN,
    POISSON,
    STAND_IN,
    ClassTally,
    Growth,
    MedianSpace,
    Scratch,
)
from cartserve.training.cart.kernels.mean_scans import scan_means, terms_of
from cartserve.training.cart.kernels.medians import scan_medians
from cartserve.training.cart.kernels.node_statistics import least_child_weight
from cartserve.training.sorting.kernels.entries import (
    class_of,
    count_present,
    rank_of,
    ranks_differ,
    row_of,
)
from cartserve.training.sorting.kernels.layout import MISSING_RANK, Record

_BLOCK_SIZE = 32
_TERMS_PER_ROW = 4
"""How many class terms `_scan_classes` works out at each row."""
_LONG_RUN_DIVISOR = 3
"""A run of equal values is long if it holds a third of the rows."""


@helper
def _scan_two_classes(
    missing: Ints, entries: Ints, first: int, last: int, node: Record, to_beat: float
) -> tuple[float, int]:
    """Gini without weights. Skips each block of positions whose bound is below a known proxy."""
    n_samples, n_ones = node.int_weight, node.int_target_sum
    best_proxy, best_position = -np.inf, 0
    ones_before = 0
    for i in range(len(missing)):
        ones_before += class_of(missing[i])
    for start in range(0, last, _BLOCK_SIZE):
        size = min(_BLOCK_SIZE, last - start)
        block = entries[start : start + size + 1]
        n_before = len(missing) + start
        n_after = n_before + size
        block_ones = 0
        for i in range(size):
            block_ones += class_of(block[i])

        # The contrast is highest if the block's ones come first, and lowest if they come last.
        contrast = ones_before * n_samples - n_ones * n_before
        highest = contrast + block_ones * (n_samples - n_ones)
        lowest = contrast - (size - block_ones) * n_ones
        widest = np.float64(max(highest, -lowest))
        smallest_divisor = min(
            (n_before + 1) * (n_samples - n_before - 1), n_after * (n_samples - n_after)
        )
        if widest * widest / smallest_divisor >= max(best_proxy, to_beat):
            left_ones = ones_before
            for i in range(size):
                left_ones += class_of(block[i])
                proxy = mean_proxy(left_ones, n_before + i + 1, n_ones, n_samples)
                proxy = proxy if ranks_differ(block[i], block[i + 1]) else -np.inf
                if proxy > best_proxy and start + i + 1 >= first:
                    best_proxy, best_position = proxy, start + i + 1
        ones_before += block_ones
    return best_proxy, best_position


@helper
def _scan_sums(
    missing: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    to_beat: float,
    direction: int,
    growth: Growth,
) -> tuple[float, int]:
    """Like `scan_means`, but for Poisson and for two-class entropy too, and under a constraint."""
    settings, weights, table = growth.settings[0], growth.int_weights, growth.entropy_table
    criterion, weighted = settings.criterion, settings.is_weighted
    target_sum, node_weight = node.int_target_sum, node.int_weight
    best_proxy, best_position = -np.inf, 0
    left_sum = left_weight = 0
    for i in range(-len(missing), last):
        entry = missing[i] if i < 0 else entries[i]
        if row_of(entry) == STAND_IN:
            left_sum, left_weight = target_sum, node_weight
            for later in entries[i + 1 : len(entries) - len(missing)]:
                target, weight = terms_of(later, weights, growth.int_targets)
                left_sum, left_weight = left_sum - target, left_weight - weight
        else:
            target, weight = terms_of(entry, weights, growth.int_targets)
            left_sum, left_weight = left_sum + target, left_weight + weight
        if i + 1 < first or not ranks_differ(entry, entries[np.uint64(i + 1)]):
            continue
        if criterion == POISSON:
            bar = max(to_beat, best_proxy)
            proxy = poisson_proxy(left_sum, left_weight, target_sum, node_weight, bar)
        elif criterion == ENTROPY:
            proxy = two_class_entropy_proxy(left_sum, left_weight, node, weighted, table)
        else:
            proxy = mean_proxy(left_sum, left_weight, target_sum, node_weight)
        if proxy > best_proxy:
            right_mean = (target_sum - left_sum) / (node_weight - left_weight)
            is_free = not direction or rank_of(entries[i + 1]) == MISSING_RANK
            if is_free or (right_mean - left_sum / left_weight) * direction >= 0:
                best_proxy, best_position = proxy, i + 1
    return best_proxy, best_position


@helper
def _sum_terms(
    node: Record, entropy: bool, weighted: bool, table: Ints, tally: ClassTally
) -> tuple[int, int, int]:
    """Give the weight in `tally.left`, and the sum of class terms on that side and the other."""
    node_weight, left_weight, left_terms, right_terms = node.int_weight, 0, 0, 0
    for i in range(node.n_classes):
        label = np.uint64(tally.present[i])
        left, right = tally.left[label], tally.total[label] - tally.left[label]
        left_weight += left
        left_terms += class_term(left, node_weight, entropy, weighted, table)
        right_terms += class_term(right, node_weight, entropy, weighted, table)
    return left_weight, left_terms, right_terms


@helper
def _scan_classes(
    missing: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    entropy: bool,
    int_weights: Ints,
    table: Ints,
    tally: ClassTally,
) -> tuple[float, int]:
    """Keeps the impurity up to date at each row, which costs the same for any number of classes."""
    weighted, node_weight = len(int_weights) > 0, node.int_weight
    best_proxy, best_position = -np.inf, 0
    left_weight, left_terms, right_terms = 0, 0, node.class_terms
    for i in range(-len(missing), last):
        entry = missing[i] if i < 0 else entries[i]
        if row_of(entry) == STAND_IN:
            for label in tally.present[: node.n_classes]:
                tally.left[label] = tally.total[label]
            for later in entries[i + 1 : len(entries) - len(missing)]:
                tally.left[class_of(later)] -= int_weights[row_of(later)] if weighted else 1
            left_weight, left_terms, right_terms = _sum_terms(node, entropy, weighted, table, tally)
        else:
            label = class_of(entry)
            weight = int_weights[row_of(entry)] if weighted else 1
            left, right = tally.left[label], tally.total[label] - tally.left[label]
            tally.left[label] = left + weight
            left_weight += weight
            left_terms += class_term(left + weight, node_weight, entropy, weighted, table)
            left_terms -= class_term(left, node_weight, entropy, weighted, table)
            right_terms += class_term(right - weight, node_weight, entropy, weighted, table)
            right_terms -= class_term(right, node_weight, entropy, weighted, table)
        if i + 1 >= first and ranks_differ(entry, entries[np.uint64(i + 1)]):
            proxy = class_proxy(
                left_terms, right_terms, left_weight, node_weight, entropy, weighted, table
            )
            if proxy > best_proxy:
                best_proxy, best_position = proxy, i + 1
    return best_proxy, best_position


@helper
def _scan_runs(
    missing: Ints,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    entropy: bool,
    int_weights: Ints,
    table: Ints,
    tally: ClassTally,
) -> tuple[float, int]:
    """For few distinct values: only counts within a run, and works out impurity at its end."""
    weighted, node_weight = len(int_weights) > 0, node.int_weight
    best_proxy, best_position = -np.inf, 0
    passed = tally.left  # The side that the scan has passed. A proxy is the same for either side.
    for i in range(len(missing)):
        passed[class_of(missing[i])] += int_weights[row_of(missing[i])] if weighted else 1

    # The run at the far end is never counted, so start away from a long first run (often of 0).
    first_run_is_long = not ranks_differ(entries[0], entries[len(entries) // _LONG_RUN_DIVISOR])
    backwards = first_run_is_long and not len(missing)
    at, step, end = (len(entries) - 1, -1, first - 1) if backwards else (0, 1, last)
    while ranks_differ(entries[at], entries[end]):
        first_of_run = entry = entries[at]
        while not ranks_differ(entry, first_of_run):
            passed[class_of(entry)] += int_weights[row_of(entry)] if weighted else 1
            at += step
            entry = entries[np.uint64(at)]
        passed_weight, passed_terms, other_terms = _sum_terms(node, entropy, weighted, table, tally)
        proxy = class_proxy(
            passed_terms, other_terms, passed_weight, node_weight, entropy, weighted, table
        )
        position = at + 1 if backwards else at
        # In either direction, a tie goes to the lower threshold.
        is_better = proxy > best_proxy or (backwards and proxy == best_proxy)
        if is_better and first <= position <= last:
            best_proxy, best_position = proxy, position
    return best_proxy, best_position


@helper
def _positions_by_weight(
    missing: Ints, entries: Ints, node: Record, least_weight: float, int_weights: Ints
) -> tuple[int, int]:
    """The first and the last position that leave each side at least `least_weight`."""
    first, last, left_weight = len(entries), 0, 0
    for i in range(-len(missing), len(entries) - len(missing)):
        entry = missing[i] if i < 0 else entries[i]
        left_weight += int_weights[row_of(entry)] if len(int_weights) else 1
        if min(left_weight, node.int_weight - left_weight) >= least_weight:
            first, last = min(first, i + 1), max(last, i + 1)
    return first, last


@inlined
def best_threshold(
    entries: Ints,
    stand_in: int,
    node: Record,
    direction: int,
    to_beat: float,
    growth: Growth,
    scratch: Scratch,
    medians: MedianSpace | None,
    means: bool | None,
    classes: bool | None,
    sums: bool | None,
) -> tuple[float, int, bool]:
    """The best proxy, its position in `entries`, and whether missing values go left.

    A proxy below `to_beat` may not be the column's best.
    """
    settings, weights, table = growth.settings[0], growth.int_weights, growth.entropy_table
    n_samples, n_present, tally = node.stop - node.start, count_present(entries), scratch.tally
    is_whole, n_unlisted = stand_in == NO_STAND_IN, n_samples - len(entries)
    needs_sums = (
        direction != 0 or settings.criterion == POISSON or (settings.by_mean and not is_whole)
    )
    best_proxy, best_position, best_missing_left = -np.inf, 0, False
    for attempt in range(1 if n_present == len(entries) else 2):
        missing_left = attempt == 1
        missing = entries[n_present if missing_left else len(entries) :]
        n_missing = len(missing) + n_unlisted * (missing_left and stand_in >= n_present)
        first = max(1, settings.min_samples_leaf - n_missing)
        last = n_samples - settings.min_samples_leaf - n_missing
        # So far, these count rows. A position after the stand-in has more of those to its left.
        first = min(first, max(stand_in + 1, first - n_unlisted))
        last = min(last, max(stand_in, last - n_unlisted))
        # With missing values on the right, the last position parts present from missing.
        last = min(last, n_present - missing_left)
        if stand_in + 1 < last and not ranks_differ(entries[stand_in + 1], entries[-1]):
            last = stand_in + 1  # The rest is one run, as in a flag.
        if settings.min_weight_fraction_leaf:
            least_weight = least_child_weight(node, growth)
            lowest, highest = _positions_by_weight(missing, entries, node, least_weight, weights)
            first, last = max(first, lowest), min(last, highest)
        if first > last:
            continue
        if medians is not None and settings.criterion == ABSOLUTE_ERROR:
            proxy, position = scan_medians(
                len(missing), entries, first, last, node, direction, weights, medians
            )
        elif sums is not None and needs_sums:
            proxy, position = _scan_sums(
                missing, entries, first, last, node, to_beat, direction, growth
            )
        elif classes is not None and not settings.by_mean:
            for i in range(node.n_classes):
                tally.left[tally.present[i]] = 0
            entropy = settings.criterion == ENTROPY
            most_runs = rank_of(entries[n_present - 1]) - rank_of(entries[0])
            if is_whole and most_runs * node.n_classes < _TERMS_PER_ROW * n_samples:
                proxy, position = _scan_runs(
                    missing, entries, first, last, node, entropy, weights, table, tally
                )
            else:
                proxy, position = _scan_classes(
                    missing, entries, first, last, node, entropy, weights, table, tally
                )
        elif means is not None and (settings.is_weighted or settings.is_regression):
            proxy, position = scan_means(
                missing,
                entries,
                first,
                last,
                node,
                to_beat,
                weights,
                growth.int_targets,
                scratch.right_side,
            )
        else:
            proxy, position = _scan_two_classes(missing, entries, first, last, node, to_beat)
        if proxy > best_proxy:
            best_proxy, best_position, best_missing_left = proxy, position, missing_left
    return best_proxy, best_position, best_missing_left
