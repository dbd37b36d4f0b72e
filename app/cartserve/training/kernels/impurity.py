"""Impurity and gain from exact integer sums."""

import math

import numpy as np

from cartserve.model.arrays import Ints
from cartserve.training.kernels.compiling import helper
from cartserve.training.kernels.layout import (
    CLASS_MASK,
    CLASS_SHIFT,
    ENTROPY,
    GINI,
    ROW_MASK,
    SQUARED_ERROR,
    Record,
    Tally,
    Work,
)

_ROOM = 2.0**61
_SHARE_SCALE = 2.0**58


@helper
def class_of(entry: int) -> int:
    return (entry >> CLASS_SHIFT) & CLASS_MASK


@helper
def power_of_two_above(value: float) -> float:
    """For 0 and subnormal values, the smallest normal number."""
    exponent = (np.float64(value).view(np.int64) >> 52) + 1
    return np.int64(exponent << 52).view(np.float64)


@helper
def mean_score(left_sums: int, left_units: int, sums: int, units: int) -> float:
    """The fall in squared error, times `units`. Swapping the sides changes no bit of it."""
    left, right = np.float64(left_units), np.float64(units - left_units)
    contrast = np.float64(left_sums) * right - np.float64(sums - left_sums) * left
    return contrast * contrast / (left * right)


@helper
def class_term(count: int, units: int, entropy: bool, weighted: bool, table: Ints) -> int:
    """One class's part of the impurity, c² or c log c, as an integer that sums exactly."""
    if not weighted:
        return table[np.uint64(count)] if entropy else count * count
    share = count / units
    if entropy:
        return int(share * math.log2(share) * _SHARE_SCALE) if count else 0
    return int(share * share * _SHARE_SCALE)


@helper
def class_score(
    left_terms: int,
    right_terms: int,
    left_units: int,
    units: int,
    entropy: bool,
    weighted: bool,
    table: Ints,
) -> float:
    """How pure the two sides are. A gain is this, less `unsplit_score`."""
    right_units = units - left_units
    if entropy:
        sides = class_term(left_units, units, entropy, weighted, table)
        sides += class_term(right_units, units, entropy, weighted, table)
        return np.float64(left_terms + right_terms - sides)
    left, right = np.float64(left_units), np.float64(right_units)
    return (np.float64(left_terms) * right + np.float64(right_terms) * left) / (left * right)


@helper
def unsplit_score(rules: Record, node: Record, table: Ints) -> float:
    if rules.by_mean:
        return 0.0
    if rules.criterion == GINI:
        return np.float64(node.sums) / node.units
    entropy = rules.criterion == ENTROPY
    return np.float64(
        node.sums - class_term(node.units, node.units, entropy, rules.weighted, table)
    )


@helper
def tally_classes(rows: Ints, units: Ints, weighted: bool, tally: Tally) -> int:
    """Add up `tally.total`, which must be clear. Returns the number of classes present."""
    classes = 0
    for i in range(len(rows)):
        label = class_of(rows[i])
        if tally.total[label] == 0:
            tally.present[classes] = label
            classes += 1
        tally.total[label] += units[rows[i] & ROW_MASK] if weighted else 1
    return classes


@helper
def clear_tally(tally: Tally, classes: int) -> None:
    for i in range(classes):
        tally.total[tally.present[i]] = tally.left[tally.present[i]] = 0


@helper
def weigh_rows(rows: Ints, work: Work) -> tuple[int, float]:
    """Set the rows' units. Returns their total, and the weight that one unit stands for."""
    if not work.rules[0].weighted:
        return len(rows), 1.0
    heaviest = 0.0
    for i in range(len(rows)):
        heaviest = max(heaviest, work.weights[rows[i] & ROW_MASK])
    heaviest = power_of_two_above(heaviest)
    steps, total = _ROOM / power_of_two_above(np.float64(len(rows))), 0
    for i in range(len(rows)):
        row = rows[i] & ROW_MASK
        work.units[row] = max(1, int(work.weights[row] / heaviest * steps))
        total += work.units[row]
    return total, heaviest / steps


@helper
def _measure_targets(rows: Ints, node: Record, work: Work) -> bool:
    low, high = np.inf, -np.inf
    for i in range(len(rows)):
        target = work.targets[rows[i] & ROW_MASK]
        low, high = min(low, target), max(high, target)
    node.mean, node.impurity, node.classes = low, 0.0, 1
    if low == high:
        return False
    # Centred and scaled for this node, targets keep their precision at any offset or size.
    centre, span = low / 2 + high / 2, power_of_two_above(high - low)
    steps, weighted = _ROOM / power_of_two_above(np.float64(node.units)), work.rules[0].weighted
    sums = squares = 0
    for i in range(len(rows)):
        row = rows[i] & ROW_MASK
        units = work.units[row] if weighted else 1
        work.sums[row] = int((work.targets[row] - centre) / span * steps * units)
        sums += work.sums[row]
    offset = sums / steps / node.units
    for i in range(len(rows)):
        row = rows[i] & ROW_MASK
        units = work.units[row] if weighted else 1
        residual = (work.targets[row] - centre) / span - offset
        squares += int(residual * residual * steps * units)
    variance = squares / steps / node.units
    node.sums, node.mean = sums, centre + offset * span
    node.impurity = variance * span * span
    node.noise = variance * (steps * node.units) ** 2 / len(rows)
    node.gain = node.weight * (span / (steps * node.units)) ** 2
    return True


@helper
def _measure_classes(rows: Ints, node: Record, work: Work, tally: Tally) -> bool:
    rules, units = work.rules[0], np.float64(node.units)
    entropy = rules.criterion == ENTROPY
    node.classes = tally_classes(rows, work.units, rules.weighted, tally)
    node.sums = 0
    for i in range(node.classes):
        count = tally.total[tally.present[i]]
        node.sums += class_term(count, node.units, entropy, rules.weighted, work.entropy_terms)
    # `whole` is the score of a split that lowers impurity by 1.
    if entropy:
        whole = _SHARE_SCALE if rules.weighted else rules.entropy_scale * units
        node.impurity = 0.0 - unsplit_score(rules, node, work.entropy_terms) / whole
    else:
        whole = _SHARE_SCALE / units if rules.weighted else units
        node.impurity = 1 - node.sums / (whole * units) if node.classes > 1 else 0.0
    if rules.by_mean:
        node.sums, whole = tally.total[1], units * units / 2
    node.noise, node.gain = node.impurity * whole / len(rows), node.weight / whole
    clear_tally(tally, np.int64(node.classes))
    return node.classes > 1


@helper
def measure_node(node: Record, work: Work, tally: Tally) -> None:
    """Fill in a new node from its rows, and decide whether it may split."""
    rules, rows = work.rules[0], work.lists[-1][node.start : node.stop]
    node.units, unit = weigh_rows(rows, work)
    node.weight = node.units * unit
    if rules.criterion == SQUARED_ERROR:
        mixed = _measure_targets(rows, node, work)
    else:
        mixed = _measure_classes(rows, node, work, tally)
    roomy = len(rows) >= max(rules.min_split, 2 * rules.min_leaf)
    node.open = mixed and roomy and node.depth < rules.max_depth
