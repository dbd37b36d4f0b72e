"""Absolute error: the loss of every cut of a column, in time that is linear in its rows.

A node's distinct targets are the *rungs* of a linked list. Rows are taken out of it from one end
of the column, and the median moves by a rung or so each time, with the sums below it in tow.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.cart.kernels.layout import Growth, MedianSpace
from cartserve.training.sorting.kernels.entries import rank_of, ranks_differ, row_of
from cartserve.training.sorting.kernels.layout import MISSING_RANK, Record, Records


@helper
def _weight_of(row: int, int_weights: Ints) -> int:
    return int_weights[row] if len(int_weights) else 1


@helper
def _times(value: float, weight: int, int_weights: Ints) -> int:
    """Exact without weights, so that cuts which are equally good come out equal."""
    return int(value * weight) if len(int_weights) else int(value) * weight


@helper
def measure_median(samples: Ints, node: Record, growth: Growth, span: float, steps: float) -> None:
    """A target of `span` is `steps` on the grid. Rows get their target's rank as `int_targets`."""
    targets, weights = growth.targets, growth.int_weights
    middle, passed = 0, _weight_of(row_of(samples[0]), weights)
    while 2 * passed < node.int_weight:
        middle += 1
        passed += _weight_of(row_of(samples[middle]), weights)
    node.mean = targets[row_of(samples[middle])]
    if 2 * passed == node.int_weight:
        node.mean = node.mean / 2 + targets[row_of(samples[middle + 1])] / 2
    node.target_step = span / steps

    loss = rank = node.int_target_sum = 0
    for i in range(len(samples)):
        row, weight = row_of(samples[i]), _weight_of(row_of(samples[i]), weights)
        loss += abs(_times((targets[row] - node.mean) / span * steps, weight, weights))
        if i and targets[row] != targets[row_of(samples[i - 1])]:
            rank = i
        growth.int_targets[row] = int(rank / len(samples) * steps * weight)
    node.int_loss = loss
    node.impurity = loss / node.int_weight * node.target_step
    node.proxy_of_one_row = loss / len(samples)
    node.gain_per_proxy = node.weight / node.int_weight * node.target_step


@helper
def list_rungs(node: Record, growth: Growth, space: MedianSpace) -> None:
    """The first and the last rung are empty, and only end the list."""
    rungs, weights = space.rungs[0], growth.int_weights
    top, previous = 0, np.nan
    for entry in growth.samples[node.start : node.stop]:
        row = row_of(entry)
        if growth.targets[row] != previous:
            top, previous = top + 1, growth.targets[row]
            rung = rungs[top]
            rung.below, rung.above, rung.int_weight, rung.int_sum = top - 1, top + 1, 0, 0
            rung.value = (previous - node.mean) / node.target_step
        rungs[top].int_weight += _weight_of(row, weights)
        rungs[top].int_sum += _times(rungs[top].value, _weight_of(row, weights), weights)
        space.rung_of_row[row] = top
    for end in (rungs[0], rungs[top + 1]):
        end.below, end.above, end.int_weight, end.int_sum = top, 1, 0, 0


@helper
def _take_rows_out(
    entries: Ints,
    first: int,
    step: int,
    node: Record,
    weights: Ints,
    space: MedianSpace,
    left: Records,
) -> None:
    """`left[k]` gets the loss and the median of the rows that remain once k + 1 have gone."""
    whole, rungs = space.rungs[0], space.rungs[1]
    total_weight, total_sum = node.int_weight, 0
    for index in range(whole[0].below + 2):
        rungs[index] = whole[index]
        total_sum += whole[index].int_sum
    median, weight_below, sum_below = np.uint32(1), 0, 0
    for k in range(len(left)):
        row = row_of(entries[first + k * step])
        place, weight = np.uint32(space.rung_of_row[row]), _weight_of(row, weights)
        rung = rungs[place]
        amount = _times(rung.value, weight, weights)
        rung.int_weight -= weight
        rung.int_sum -= amount
        total_weight, total_sum = total_weight - weight, total_sum - amount
        weight_below -= weight * (place < median)
        sum_below -= amount * (place < median)
        if rung.int_weight == 0:
            rungs[np.uint32(rung.below)].above = rung.above
            rungs[np.uint32(rung.above)].below = rung.below
            median = np.uint32(rung.above) if place == median else median

        # The median is the lowest rung with half the weight at or below it.
        while 2 * weight_below >= total_weight:
            median = np.uint32(rungs[median].below)
            weight_below -= rungs[median].int_weight
            sum_below -= rungs[median].int_sum
        while 2 * (weight_below + rungs[median].int_weight) < total_weight:
            weight_below += rungs[median].int_weight
            sum_below += rungs[median].int_sum
            median = np.uint32(rungs[median].above)
        at = rungs[median]
        weight_above = total_weight - weight_below - at.int_weight
        sum_above = total_sum - sum_below - at.int_sum
        left[k].int_loss = (
            sum_above - sum_below - _times(at.value, weight_above - weight_below, weights)
        )
        left[k].median = at.value
        if 2 * weight_above == total_weight:
            left[k].median = (at.value + rungs[np.uint32(at.above)].value) / 2


@helper
def scan_medians(
    n_missing: int,
    entries: Ints,
    first: int,
    last: int,
    node: Record,
    direction: int,
    weights: Ints,
    space: MedianSpace,
) -> tuple[float, int]:
    """Like the scans of `thresholds.py`. Of equally good cuts, it takes the most even one."""
    n_samples = len(entries)
    rights = space.sides[0][: n_missing + last]
    lefts = space.sides[1][: n_samples - n_missing - first]
    _take_rows_out(entries, -n_missing, np.int64(1), node, weights, space, rights)
    _take_rows_out(entries, n_samples - n_missing - 1, np.int64(-1), node, weights, space, lefts)
    best_proxy, best_position, best_evenness = -np.inf, 0, 0
    for position in range(first, last + 1):
        n_left = n_missing + position
        left, right = lefts[n_samples - n_left - 1], rights[n_left - 1]
        proxy = np.float64(node.int_loss - left.int_loss - right.int_loss)
        if proxy < best_proxy or not ranks_differ(entries[position - 1], entries[position]):
            continue
        is_constrained = direction and rank_of(entries[position]) != MISSING_RANK
        if is_constrained and (right.median - left.median) * direction < 0:
            continue
        evenness = min(n_left, n_samples - n_left)
        if proxy > best_proxy or evenness > best_evenness:
            best_proxy, best_position, best_evenness = proxy, position, evenness
    return best_proxy, best_position
