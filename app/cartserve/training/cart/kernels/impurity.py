"""A split's proxy, from exact integer sums."""

import math

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.cart.kernels.layout import GINI
from cartserve.training.sorting.kernels.layout import Record

SHARE_SCALE = 2.0**58
"""With weights, class terms are worked out on shares, and become integers on this scale."""


@helper
def mean_proxy(left_target_sum: int, left_weight: int, target_sum: int, weight: int) -> float:
    """The fall in squared error, times `weight`. Swapping the sides changes no bit of it."""
    left, right = np.float64(left_weight), np.float64(weight - left_weight)
    right_target_sum = target_sum - left_target_sum
    contrast = np.float64(left_target_sum) * right - np.float64(right_target_sum) * left
    return contrast * contrast / (left * right)


@helper
def _poisson_term(side_sum: float, side_weight: float, excess: float, node_mean: float) -> float:
    """`excess` is by what share the side's mean lies above the node's."""
    if excess > -0.5:  # Accurate for the small differences that most cuts make.
        return side_sum * math.log1p(excess)
    return side_sum * math.log(side_sum / side_weight / node_mean)


@helper
def poisson_proxy(
    left_target_sum: int, left_weight: int, target_sum: int, weight: int, to_beat: float
) -> float:
    """The fall in half the deviance. No side may have only zeros, since it would predict 0.

    Pearson's statistic is never lower and needs no logarithm, so it rules most cuts out.
    """
    left_sum, right_sum = np.float64(left_target_sum), np.float64(target_sum - left_target_sum)
    left, right = np.float64(left_weight), np.float64(weight - left_weight)
    contrast = (left_sum * right - right_sum * left) / target_sum
    pearson = contrast * contrast * target_sum / (left * right)
    if pearson < to_beat or left_sum == 0 or right_sum == 0:
        return -np.inf
    mean = target_sum / weight
    fall = _poisson_term(left_sum, left, contrast / left, mean)
    fall += _poisson_term(right_sum, right, -contrast / right, mean)
    return min(max(fall, 0.0), pearson)


@helper
def class_term(count: int, node_weight: int, entropy: bool, weighted: bool, table: Ints) -> int:
    """One class's part of the impurity, c² or c log c, as an integer that sums exactly."""
    if not weighted:
        return table[np.uint64(count)] if entropy else count * count
    share = count / node_weight
    if entropy:
        return int(share * math.log2(share) * SHARE_SCALE) if count else 0
    return int(share * share * SHARE_SCALE)


@helper
def class_proxy(
    left_terms: int,
    right_terms: int,
    left_weight: int,
    node_weight: int,
    entropy: bool,
    weighted: bool,
    table: Ints,
) -> float:
    """How pure the two sides are, from each side's sum of class terms."""
    right_weight = node_weight - left_weight
    if entropy:
        size_terms = class_term(left_weight, node_weight, entropy, weighted, table)
        size_terms += class_term(right_weight, node_weight, entropy, weighted, table)
        return np.float64(left_terms + right_terms - size_terms)
    left, right = np.float64(left_weight), np.float64(right_weight)
    return (np.float64(left_terms) * right + np.float64(right_terms) * left) / (left * right)


@helper
def two_class_entropy_proxy(
    left_ones: int, left_weight: int, node: Record, weighted: bool, table: Ints
) -> float:
    """What `class_proxy` gives, from the weight of the second class on the left."""
    weight, entropy = node.int_weight, len(table) > 0
    right_ones, right_weight = node.int_target_sum - left_ones, weight - left_weight
    terms = 0
    for count in (left_ones, left_weight - left_ones, right_ones, right_weight - right_ones):
        terms += class_term(count, weight, entropy, weighted, table)
    return class_proxy(terms, np.int64(0), left_weight, weight, entropy, weighted, table)


@helper
def proxy_without_gain(settings: Record, node: Record, table: Ints) -> float:
    """The proxy of a split that leaves both sides as impure as the node."""
    if settings.by_mean:
        return 0.0
    if settings.criterion == GINI:
        return np.float64(node.class_terms) / node.int_weight
    entropy = settings.criterion != GINI  # A literal would make Numba compile the callee again.
    size_term = class_term(node.int_weight, node.int_weight, entropy, settings.is_weighted, table)
    return np.float64(node.class_terms - size_term)
