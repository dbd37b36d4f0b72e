"""Measure a new node: its weight, mean or classes, and impurity, on a grid fitted to it."""

import math

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.cart.kernels.impurity import SHARE_SCALE, class_term, proxy_without_gain
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_ERROR,
    ENTROPY,
    POISSON,
    ClassTally,
    Growth,
    MedianSpace,
)
from cartserve.training.cart.kernels.medians import measure_median
from cartserve.training.sorting.kernels.entries import class_of, row_of
from cartserve.training.sorting.kernels.layout import Record, Records

_LARGEST_SUM = 2.0**61
"""Grids are as fine as they can be while a node's sums stay below this."""
_MANTISSA_BITS = 52
_LARGEST_LOGARITHM = 64.0
"""Of a target over its node's mean, since no weight is under 2**-61 of the node's."""


@helper
def _power_of_two_above(value: float) -> float:
    """For 0 and subnormal values, the smallest normal number."""
    exponent = (np.float64(value).view(np.int64) >> _MANTISSA_BITS) + 1
    return np.int64(exponent << _MANTISSA_BITS).view(np.float64)


@helper
def tally_classes(samples: Ints, int_weights: Ints, weighted: bool, tally: ClassTally) -> int:
    """Add up `tally.total`, which must be clear. Returns the number of classes present."""
    n_classes = 0
    if len(tally.total) == 2:  # Two sums in registers need not wait for memory.
        total = of_second = 0
        for i in range(len(samples)):
            weight = int_weights[row_of(samples[i])] if weighted else 1
            total, of_second = total + weight, of_second + weight * class_of(samples[i])
        tally.total[0], tally.total[1] = total - of_second, of_second
        for label in range(2):
            tally.present[n_classes] = label
            n_classes += tally.total[label] > 0
        return n_classes
    for i in range(len(samples)):
        label = class_of(samples[i])
        if tally.total[label] == 0:
            tally.present[n_classes] = label
            n_classes += 1
        tally.total[label] += int_weights[row_of(samples[i])] if weighted else 1
    return n_classes


@helper
def clear_tally(tally: ClassTally, n_classes: int) -> None:
    for i in range(n_classes):
        tally.total[tally.present[i]] = tally.left[tally.present[i]] = 0


@helper
def set_int_weights(samples: Ints, weights: Floats, int_weights: Ints) -> tuple[int, float]:
    """Returns the rows' total integer weight, and the real weight that 1 stands for."""
    if not len(weights):
        return len(samples), 1.0
    heaviest = 0  # As bits, which sort as the weights do, and are compared much sooner.
    for i in range(len(samples)):
        heaviest = max(heaviest, np.float64(weights[row_of(samples[i])]).view(np.int64))
    weight_bound = _power_of_two_above(np.int64(heaviest).view(np.float64))
    grid_steps = _LARGEST_SUM / _power_of_two_above(np.float64(len(samples)))
    total, per_bound = 0, 1 / weight_bound
    for i in range(len(samples)):
        row = row_of(samples[i])
        weight = int_weights[row] = max(1, int(weights[row] * per_bound * grid_steps))
        total += weight
    return total, weight_bound / grid_steps


@helper
def least_child_weight(node: Record, growth: Growth) -> float:
    """What `min_weight_fraction_leaf` asks of each side, on the node's grid."""
    weight = growth.settings[0].min_weight_fraction_leaf * growth.nodes[0].weight
    return weight * (node.int_weight / node.weight)


@helper
def _measure_deviance(samples: Ints, node: Record, growth: Growth) -> None:
    """Poisson's impurity is the mean of y log(y / mean) - y + mean."""
    total = 0
    for i in range(len(samples)):
        row = row_of(samples[i])
        target, weight = growth.targets[row], growth.int_weights[row] if len(growth.weights) else 1
        term = node.mean - target + (target * math.log(target / node.mean) if target else 0.0)
        total += int(term / node.target_step / _LARGEST_LOGARITHM * weight)
    loss = max(total, 0) * _LARGEST_LOGARITHM
    node.impurity = loss / node.int_weight * node.target_step
    node.proxy_of_one_row = loss / len(samples)
    node.gain_per_proxy = node.weight / node.int_weight * node.target_step


@inlined
def _measure_targets(
    samples: Ints, node: Record, growth: Growth, medians: MedianSpace | None
) -> bool:
    """Also sets the rows' `int_targets`. Tells whether the targets differ."""
    low, high = np.inf, -np.inf
    for i in range(len(samples)):
        target = growth.targets[row_of(samples[i])]
        low, high = min(low, target), max(high, target)
    node.mean, node.impurity, node.n_classes = low, 0.0, 1
    if low == high:
        return False

    # Centred and scaled for this node, targets keep their precision at any offset or size.
    centre, span = low / 2 + high / 2, _power_of_two_above(high - low)
    grid_steps = _LARGEST_SUM / _power_of_two_above(np.float64(node.int_weight))
    weighted, criterion = growth.settings[0].is_weighted, growth.settings[0].criterion
    if medians is not None and criterion == ABSOLUTE_ERROR:
        measure_median(samples, node, growth, span, grid_steps)
        return True
    if criterion == POISSON:  # It compares means by their ratio.
        centre, span = 0.0, _power_of_two_above(high)
    target_sum = 0
    for i in range(len(samples)):
        row = row_of(samples[i])
        weight = growth.int_weights[row] if weighted else 1
        growth.int_targets[row] = int((growth.targets[row] - centre) / span * grid_steps * weight)
        target_sum += growth.int_targets[row]
    scaled_mean = target_sum / grid_steps / node.int_weight
    node.int_target_sum, node.target_step = target_sum, span / grid_steps
    node.mean = centre + scaled_mean * span
    if criterion == POISSON:
        _measure_deviance(samples, node, growth)
        return True

    square_sum = 0
    for i in range(len(samples)):
        row = row_of(samples[i])
        weight = growth.int_weights[row] if weighted else 1
        residual = (growth.targets[row] - centre) / span - scaled_mean
        square_sum += int(residual * residual * grid_steps * weight)
    scaled_variance = square_sum / grid_steps / node.int_weight

    node.impurity = scaled_variance * span * span
    node.proxy_of_one_row = scaled_variance * (grid_steps * node.int_weight) ** 2 / len(samples)
    node.gain_per_proxy = node.weight * (span / (grid_steps * node.int_weight)) ** 2
    return True


@inlined
def _measure_classes(samples: Ints, node: Record, growth: Growth, tally: ClassTally) -> bool:
    """Tells whether the classes differ."""
    settings, table = growth.settings[0], growth.entropy_table
    entropy, weighted = settings.criterion == ENTROPY, settings.is_weighted
    node.n_classes = tally_classes(samples, growth.int_weights, weighted, tally)
    node.class_terms = 0
    for i in range(node.n_classes):
        count = tally.total[tally.present[i]]
        node.class_terms += class_term(count, node.int_weight, entropy, weighted, table)

    weight = np.float64(node.int_weight)
    if entropy:
        proxy_per_impurity = SHARE_SCALE if weighted else settings.entropy_scale * weight
        node.impurity = 0.0 - proxy_without_gain(settings, node, table) / proxy_per_impurity
    else:
        proxy_per_impurity = SHARE_SCALE / weight if weighted else weight
        purity = node.class_terms / (proxy_per_impurity * weight)
        node.impurity = 1 - purity if node.n_classes > 1 else 0.0
    node.int_target_sum = tally.total[1]
    if settings.by_mean:
        proxy_per_impurity = weight * weight / 2
    node.proxy_of_one_row = node.impurity * proxy_per_impurity / len(samples)
    node.gain_per_proxy = node.weight / proxy_per_impurity
    clear_tally(tally, np.int64(node.n_classes))
    return node.n_classes > 1


@helper
def measure_nodes(
    nodes: Records,
    growth: Growth,
    tally: ClassTally,
    medians: MedianSpace | None,
    means: bool | None,
) -> None:
    """Fill in new nodes from their rows, and decide whether they may split."""
    settings = growth.settings[0]
    fewest_rows = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
    for node in nodes:
        samples = growth.samples[node.start : node.stop]
        node.int_weight, weight_step = set_int_weights(samples, growth.weights, growth.int_weights)
        node.weight = node.int_weight * weight_step
        if means is not None and settings.is_regression:
            is_impure = _measure_targets(samples, node, growth, medians)
        else:
            is_impure = _measure_classes(samples, node, growth, tally)
        has_room = len(samples) >= fewest_rows and node.depth < settings.max_depth
        node.can_split = is_impure and has_room
