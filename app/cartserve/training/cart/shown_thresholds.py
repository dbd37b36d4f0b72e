"""Short thresholds for people, which part the training rows just as the exact ones do."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.basics.rounding import round_numbers, round_times
from cartserve.model.schema import Schema
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.training.sorting.sorted_columns import SortedColumns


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
    for shorten, chosen in ((round_times, is_time), (round_numbers, ~is_time)):
        nodes = gaps.nodes[chosen]
        shown[nodes] = shorten(shown[nodes], gaps.below[chosen], gaps.above[chosen])
    return shown
