"""Short thresholds for people, which part the training rows just as the exact ones do."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.model.schema import Schema
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.training.growing.sorted_columns import SortedColumns

_TIME_STEPS = (86_400, 3_600, 60, 1)
_MOST_DIGITS = 16
_HAIR = 1e-6
"""As a share of the gap between the neighbours."""
_SMALLEST_SHORTENED, _LARGEST_SHORTENED = 1e-15, 1e22
"""Beyond these, powers of ten are not exact."""


class ThresholdGaps(NamedTuple):
    """The nodes that have a threshold, and the nearest training values on each side of it."""

    nodes: Ints
    below: Floats
    above: Floats


def find_threshold_gaps(tree: Tree, columns: SortedColumns) -> ThresholdGaps:
    nodes = np.flatnonzero(tree.split_kind == BY_THRESHOLD)
    return ThresholdGaps(nodes, *columns.neighbours(tree.feature[nodes], tree.threshold[nodes]))


def shown_thresholds(tree: Tree, gaps: ThresholdGaps, schema: Schema) -> Floats:
    """Shape (n_nodes,)."""
    shown = tree.threshold.copy()
    is_time_feature = np.array([feature.type == "datetime" for feature in schema.split_features])
    is_time = is_time_feature[tree.feature[gaps.nodes]]
    for shorten, chosen in ((_round_times, is_time), (round_numbers, ~is_time)):
        nodes = gaps.nodes[chosen]
        shown[nodes] = shorten(shown[nodes], gaps.below[chosen], gaps.above[chosen])
    return shown


def round_numbers(exact: Floats, low: Floats, high: Floats) -> Floats:
    """The fewest digits strictly between the neighbours, so that 17.5 stays 17.5."""
    size = np.maximum(np.abs(low), np.abs(high))
    shown, first_digit = exact.copy(), np.floor(np.log10(size))
    todo = np.flatnonzero((size > _SMALLEST_SHORTENED) & (size < _LARGEST_SHORTENED))
    hair = _HAIR * (high / 2 - low / 2)
    is_by_low, is_by_high = exact <= low + hair, exact >= high - hair
    for digits in range(_MOST_DIGITS):
        decimals = digits - first_digit[todo]
        # Dividing by an exact power of ten gives the double nearest to the short decimal.
        up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
        steps = np.round(exact[todo] * up / down)
        # A threshold can lie a hair from a value that another node holds, such as 19.3.
        steps -= is_by_high[todo] & (steps * down / up >= high[todo])
        short = steps * down / up + 0.0
        fits = ((low[todo] < short) | (is_by_low[todo] & (low[todo] == short))) & (
            short < high[todo]
        )
        shown[todo[fits]] = short[fits]
        if fits.all():
            break
        todo = todo[~fits]
    return shown


def _round_times(exact: Floats, low: Floats, high: Floats) -> Floats:
    shown = exact
    for step in reversed(_TIME_STEPS):
        short = np.floor(exact / step) * step
        shown = np.where((low <= short) & (short < high), short, shown)
    return shown
