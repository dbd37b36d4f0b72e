"""Absolute error has no curvature, so a grown tree's steps are the medians of its residuals."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper
from cartserve.compiled.mixing import mix
from cartserve.training.boosting.kernels.layout import SAMPLED, Record, Records, RowState, Scratch


@helper
def _median(values: Floats, weights: Ints, total: int) -> float:
    """By selection, which reorders both arrays. `total` is the sum of the weights."""
    wanted = (total - 1) // 2
    low, high = 0, len(values)
    while True:
        pivot = values[low + mix(low, high) % (high - low)]
        below, above, i, weight_below, weight_equal = low, high, low, 0, 0
        while i < above:
            value, weight, other = values[i], weights[i], i
            if value < pivot:
                other, below, weight_below = below, below + 1, weight_below + weight
            elif value > pivot:
                other = above = above - 1
            else:
                weight_equal += weight
            values[i], values[other] = values[other], value
            weights[i], weights[other] = weights[other], weight
            i += not value > pivot
        if wanted < weight_below:
            high = below
        elif wanted < weight_below + weight_equal:
            break
        else:
            low, wanted = above, wanted - weight_below - weight_equal
    if total % 2 or wanted + 1 < weight_below + weight_equal:
        return pivot
    next_value = np.inf  # Exactly half of the weight lies on each side.
    for value in values[above:]:
        next_value = min(next_value, value)
    return pivot / 2 + next_value / 2


@helper
def median_step(
    nodes_by_thread: Records, index: int, settings: Record, rows: RowState, scratch: Scratch
) -> float:
    """For one leaf, over all shards. It is in the target's own units."""
    residuals, weights, count, total = scratch.residuals, scratch.residual_weights, 0, 0
    for thread in range(len(nodes_by_thread)):
        node = nodes_by_thread[thread, index]
        for row in rows.lists[SAMPLED][node.starts[SAMPLED] : node.stops[SAMPLED]]:
            residuals[count] = rows.targets[row] - rows.scores[0, row]
            weights[count] = rows.pairs[2 * row + 1] >> settings.count_bits
            total += weights[count]
            count += 1
    if not count:
        return 0.0
    median = _median(residuals[:count], weights[:count], total)
    return median * (total / (np.float64(total) + scratch.grid[0].l2_regularization))
