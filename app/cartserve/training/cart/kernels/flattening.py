"""Read a grown tree out of its node records, in preorder.

`records` has the shape (n_nodes,), and gives the record of each node of the tree.
"""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.compiled.partitioning import compiled_midpoint
from cartserve.model.tree import BY_CATEGORIES, BY_PRESENCE, BY_THRESHOLD, LEAF, NO_SPLIT
from cartserve.training.cart.kernels.layout import (
    NO_NODE,
    Growth,
    NodeStatistics,
    TreeArrays,
    ValueArrays,
)
from cartserve.training.cart.kernels.node_statistics import set_int_weights
from cartserve.training.sorting.kernels.bucket_sort import sort_pairs
from cartserve.training.sorting.kernels.cells import cell_at
from cartserve.training.sorting.kernels.entries import class_of, row_of
from cartserve.training.sorting.kernels.layout import FlatMatrix, Record, Records, SortSpace


@kernel
def order_nodes(
    nodes: Records,
    columns: Records,
    records: Ints,
    right: Ints,
    waiting_records: Ints,
    waiting_parents: Ints,
) -> tuple[int, int]:
    """Fill `records` and `right`. Returns how many values and categories the nodes hold.

    The last two arrays are a stack. It names the parent only of a right child.
    """
    waiting_records[0], waiting_parents[0] = 0, NO_NODE
    n_waiting, n_values, n_categories = 1, 0, 0
    for index in range(len(records)):
        n_waiting -= 1
        records[index], right[index] = waiting_records[n_waiting], LEAF
        if waiting_parents[n_waiting] != NO_NODE:
            right[waiting_parents[n_waiting]] = index
        node = nodes[records[index]]
        n_values += node.n_classes
        if node.left_child != NO_NODE:
            if columns[node.feature].is_category:
                n_categories += node.n_left_levels
            waiting_records[n_waiting], waiting_parents[n_waiting] = node.left_child + 1, index
            n_waiting += 1
            waiting_records[n_waiting], waiting_parents[n_waiting] = node.left_child, NO_NODE
            n_waiting += 1
    return n_values, n_categories


@helper
def _threshold_of(node: Record, matrix: FlatMatrix) -> float:
    """Infinite where the split parts present from missing."""
    below = cell_at(matrix, np.int64(node.row_below), np.int64(node.feature))
    above = cell_at(matrix, np.int64(node.row_above), np.int64(node.feature))
    if above != above:
        return np.inf
    threshold: float = compiled_midpoint(below, above)
    return threshold


@helper
def _list_codes(
    samples: Ints, feature: int, matrix: FlatMatrix, is_listed: Ints, space: SortSpace, codes: Ints
) -> None:
    """Fill `codes` with the rows' categories, in order. `is_listed` is all 0 before and after."""
    n_codes = 0
    for i in range(len(samples)):
        code = cell_at(matrix, row_of(samples[i]), feature)
        if code == code and not is_listed[int(code)]:
            is_listed[int(code)] = 1
            space.values[n_codes] = code
            n_codes += 1
    sort_pairs(space, np.int64(n_codes))
    for i in range(n_codes):
        codes[i] = space.values[i]
        is_listed[codes[i]] = 0


@kernel
def read_thresholds(
    nodes: Records, columns: Records, matrix: FlatMatrix, records: Ints, thresholds: Floats
) -> None:
    """Of the splits of numbers. Its reads miss the cache, so threads share it."""
    for index in range(len(records)):
        node = nodes[records[index]]
        if node.left_child != NO_NODE and not columns[node.feature].is_category:
            thresholds[index] = _threshold_of(node, matrix)


@kernel
def read_splits(
    nodes: Records,
    columns: Records,
    samples: Ints,
    matrix: FlatMatrix,
    records: Ints,
    tree: TreeArrays,
    statistics: NodeStatistics,
    is_listed: Ints,
    space: SortSpace,
) -> None:
    """Fill `tree`, whose `right` and thresholds are known, and `statistics`."""
    tree.category_starts[0] = n_categories = 0
    for index in range(len(records)):
        node = nodes[records[index]]
        is_split = node.left_child != NO_NODE
        if not is_split:
            kind, threshold = NO_SPLIT, np.nan
        elif not columns[node.feature].is_category:
            threshold = tree.threshold[index]
            kind = BY_PRESENCE if threshold == np.inf else BY_THRESHOLD
        elif node.n_left_levels == 0:
            kind, threshold = BY_PRESENCE, np.inf
        else:
            kind, threshold = BY_CATEGORIES, np.nan
            left_samples = samples[node.start : nodes[node.left_child].stop]
            codes = tree.categories[n_categories:]
            _list_codes(left_samples, np.int64(node.feature), matrix, is_listed, space, codes)
            n_categories += node.n_left_levels
        tree.split_kind[index], tree.threshold[index] = kind, threshold
        tree.feature[index] = node.feature if is_split else LEAF
        tree.missing_left[index] = is_split and node.missing_left
        tree.category_starts[index + 1] = n_categories
        statistics.samples[index] = node.stop - node.start
        statistics.weight[index], statistics.impurity[index] = node.weight, node.impurity
        statistics.gain[index] = node.gain if is_split else 0.0


@kernel
def read_values(growth: Growth, records: Ints, values: ValueArrays, class_weights: Ints) -> None:
    """Fill `values` with each node's mean, or its share of each class that it holds.

    `class_weights` is all 0 before and after.
    """
    settings = growth.settings[0]
    values.starts[0] = 0
    for index in range(len(records)):
        node, item = growth.nodes[records[index]], values.starts[index]
        values.starts[index + 1] = item + node.n_classes
        samples = growth.samples[node.start : node.stop]
        if settings.is_regression:
            values.columns[item], values.numbers[item] = 0, node.mean
        elif node.n_classes == 1:
            values.columns[item], values.numbers[item] = class_of(samples[0]), 1.0
        elif settings.by_mean:
            values.columns[item], values.columns[item + 1] = 0, 1
            values.numbers[item] = (node.int_weight - node.int_target_sum) / node.int_weight
            values.numbers[item + 1] = node.int_target_sum / node.int_weight
        else:
            set_int_weights(samples, growth.weights, growth.int_weights)
            for i in range(len(samples)):
                weight = growth.int_weights[row_of(samples[i])] if settings.is_weighted else 1
                class_weights[class_of(samples[i])] += weight
            for label in range(len(class_weights)):
                if class_weights[label]:
                    values.columns[item] = label
                    values.numbers[item] = class_weights[label] / node.int_weight
                    class_weights[label] = 0
                    item += 1
