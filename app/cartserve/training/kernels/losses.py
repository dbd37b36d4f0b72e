"""The loss on the held-out rows that reach each node, were that node a leaf.

Both kernels walk the tree in preorder. They reorder `held.rows` as they go, so that a node's rows
are the slice from its `RowSlices.starts` to its `RowSlices.stops`.
"""

import math
from typing import NamedTuple

from cartserve.model.arrays import Floats, Ints
from cartserve.model.tree import LEAF
from cartserve.training.kernels.compiling import helper, kernel
from cartserve.training.kernels.layout import (
    LOG_LOSS,
    SQUARED_LOSS_OF_NUMBERS,
    HeldOut,
    TreeArrays,
    ValueArrays,
)
from cartserve.training.kernels.routing import goes_left

_LEAST_PROBABILITY = 1e-6
"""Keeps the log loss finite where a leaf meets a class that it never saw."""


class RowSlices(NamedTuple):
    starts: Ints  # (n_nodes,)
    stops: Ints  # (n_nodes,)


class ShrinkageSpace(NamedTuple):
    """A shrunk value is a weighted sum of the means on the node's path.

    `inherited` is a stack, with the ancestors' part of that sum for each node that waits its turn.
    """

    inherited: Floats  # (most waiting nodes, n_shrinkages, n_outputs)
    node_mean: Floats  # (n_outputs,)
    held_out_sums: Floats  # (n_outputs,)


@helper
def _send_to_children(tree: TreeArrays, node: int, held: HeldOut, slices: RowSlices) -> None:
    rows, matrix = held.rows, held.matrix
    start, stop = slices.starts[node], slices.stops[node]
    first_cell, middle = tree.feature[node] * matrix.column_step, start
    for i in range(start, stop):
        row = rows[i]
        rows[i], rows[middle] = rows[middle], row
        middle += goes_left(tree, node, matrix.cells[first_cell + row * matrix.row_step])
    slices.starts[node + 1], slices.stops[node + 1] = start, middle
    slices.starts[tree.right[node]], slices.stops[tree.right[node]] = middle, stop


@kernel
def measure_errors(
    tree: TreeArrays,
    answers: Floats,
    held: HeldOut,
    regression: bool,
    errors: Floats,
    slices: RowSlices,
) -> None:
    """Fill `errors` with each node's squared error, or the weight that it misclassifies.

    `answers` holds each node's mean or class.
    """
    slices.starts[0], slices.stops[0] = 0, len(held.rows)
    for node in range(len(tree.right)):
        errors[node] = 0.0
        for row in held.rows[slices.starts[node] : slices.stops[node]]:
            weight = held.weights[row] if len(held.weights) else 1.0
            miss = held.targets[row] - answers[node]
            errors[node] += weight * (miss**2 if regression else miss != 0)
        if tree.right[node] != LEAF:
            _send_to_children(tree, node, held, slices)


@helper
def _sum_residuals(rows: Ints, held: HeldOut, mean: float) -> tuple[float, float, float]:
    """The rows' weight, their weighted residuals, and the weighted squares of those."""
    total_weight = residuals = squares = 0.0
    for row in rows:
        weight = held.weights[row] if len(held.weights) else 1.0
        total_weight += weight
        residuals += weight * (held.targets[row] - mean)
        squares += weight * (held.targets[row] - mean) ** 2
    return total_weight, residuals, squares


@helper
def _sum_classes(rows: Ints, held: HeldOut, class_weights: Floats) -> float:
    """Adds to `class_weights`, and returns the rows' weight."""
    total_weight = 0.0
    for row in rows:
        weight = held.weights[row] if len(held.weights) else 1.0
        total_weight += weight
        class_weights[int(held.targets[row])] += weight
    return total_weight


@kernel
def measure_shrunk_losses(
    tree: TreeArrays,
    values: ValueArrays,
    node_weights: Floats,
    parents: Ints,
    held: HeldOut,
    loss_kind: int,
    shrinkages: Floats,
    losses: Floats,
    slices: RowSlices,
    space: ShrinkageSpace,
) -> None:
    """Fill `losses`, of shape (n_nodes, n_shrinkages), with the loss of the shrunk values."""
    mean, sums, n_outputs = space.node_mean, space.held_out_sums, len(space.node_mean)
    slices.starts[0], slices.stops[0] = 0, len(held.rows)
    top = 0
    for node in range(len(tree.right)):
        for output in range(n_outputs):
            mean[output] = sums[output] = 0.0
        for item in range(values.starts[node], values.starts[node + 1]):
            mean[values.columns[item]] = values.numbers[item]

        # The rows are summed once, about an origin. The loss of any value follows from the sums.
        rows = held.rows[slices.starts[node] : slices.stops[node]]
        if loss_kind == SQUARED_LOSS_OF_NUMBERS:
            origin = mean[0]
            weight, sums[0], loss_at_origin = _sum_residuals(rows, held, origin)
        else:
            origin = 0.0
            weight = loss_at_origin = _sum_classes(rows, held, sums)

        for k in range(len(shrinkages)):
            step_in = 1 / (1 + shrinkages[k] / node_weights[parents[node]]) if node else 1.0
            step_out = 1 / (1 + shrinkages[k] / node_weights[node])
            loss = 0.0 if loss_kind == LOG_LOSS else loss_at_origin
            for output in range(n_outputs):
                inherited = space.inherited[top, k, output] if node else 0.0
                value = inherited + step_in * mean[output]
                if loss_kind != LOG_LOSS:
                    offset = value - origin
                    loss += offset * (offset * weight - 2 * sums[output])
                elif sums[output]:
                    loss -= sums[output] * math.log(max(value, _LEAST_PROBABILITY))
                for_children = value - step_out * mean[output]
                space.inherited[top, k, output] = space.inherited[top + 1, k, output] = for_children
            losses[node, k] = max(0.0, loss)

        if tree.right[node] == LEAF:
            top -= 1
        else:
            top += 1
            _send_to_children(tree, node, held, slices)
