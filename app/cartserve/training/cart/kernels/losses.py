"""The loss on the held-out rows that reach each node, were that node a leaf.

Both kernels walk the tree in preorder. They reorder `held.rows` as they go, so that a node's rows
are the slice from its `RowSlices.starts` to its `RowSlices.stops`.
"""

import math
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.model.tree import LEAF
from cartserve.training.cart.kernels.layout import (
    ABSOLUTE_LOSS,
    COST_WEIGHTED_LOSS,
    LOG_LOSS,
    POISSON_LOSS,
    SQUARED_LOSS_OF_NUMBERS,
    HeldOut,
    TreeArrays,
    ValueArrays,
)
from cartserve.training.cart.kernels.routing import goes_left
from cartserve.training.sorting.kernels.cells import cell_at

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
    shrunk: Floats  # (n_outputs,)
    held_out_sums: Floats  # (n_outputs,)


@helper
def _send_to_children(tree: TreeArrays, node: int, held: HeldOut, slices: RowSlices) -> None:
    rows, matrix = held.rows, held.matrix
    start, stop = slices.starts[node], slices.stops[node]
    feature, middle = np.int64(tree.feature[node]), start
    for i in range(start, stop):
        row = rows[i]
        rows[i], rows[middle] = rows[middle], row
        middle += goes_left(tree, node, cell_at(matrix, row, feature))
    slices.starts[node + 1], slices.stops[node + 1] = start, middle
    slices.starts[tree.right[node]], slices.stops[tree.right[node]] = middle, stop


@helper
def _loss_of_number(target: float, answer: float, loss_kind: int) -> float:
    if loss_kind == ABSOLUTE_LOSS:
        return abs(target - answer)
    if loss_kind == POISSON_LOSS:
        answer = max(answer, target * _LEAST_PROBABILITY)
        return answer - target + (target * math.log(target / answer) if target else 0.0)
    return (target - answer) ** 2


@helper
def _sum_losses(rows: Ints, held: HeldOut, answer: float, loss_kind: int) -> float:
    loss = 0.0
    for row in rows:
        weight = held.weights[row] if len(held.weights) else 1.0
        loss += weight * _loss_of_number(held.targets[row], answer, loss_kind)
    return loss


@kernel
def measure_errors(
    tree: TreeArrays,
    predictions: Floats,
    held: HeldOut,
    loss_kind: int,
    costs: Floats,
    errors: Floats,
    slices: RowSlices,
) -> None:
    """Fill `errors` with each node's loss or, where there are `costs`, the cost of its class.

    `predictions` holds each node's number or class. `costs` has a row for each true class.
    """
    slices.starts[0], slices.stops[0] = 0, len(held.rows)
    for node in range(len(tree.right)):
        rows = held.rows[slices.starts[node] : slices.stops[node]]
        errors[node] = 0.0
        if len(costs):
            for row in rows:
                weight = held.weights[row] if len(held.weights) else 1.0
                errors[node] += weight * costs[int(held.targets[row]), int(predictions[node])]
        else:
            errors[node] = _sum_losses(rows, held, predictions[node], loss_kind)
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


@helper
def _cost_weighted_loss(shares: Floats, class_weights: Floats, class_costs: Floats) -> float:
    """The squared loss, with both the shares and the rows weighted by the class costs.

    True shares still score best, but it is most sensitive near those at which the prediction turns.
    """
    total = weight = squares = hits = 0.0
    for label in range(len(shares)):
        share = shares[label] * class_costs[label]
        total, squares = total + share, squares + share * share
        weight += class_weights[label] * class_costs[label]
        hits += class_weights[label] * class_costs[label] * share
    return weight * (1 + squares / total**2) - 2 * hits / total if total > 0 else weight


@kernel
def measure_shrunk_losses(
    tree: TreeArrays,
    values: ValueArrays,
    node_weights: Floats,
    parents: Ints,
    held: HeldOut,
    loss_kind: int,
    class_costs: Floats,
    shrinkages: Floats,
    losses: Floats,
    slices: RowSlices,
    space: ShrinkageSpace,
) -> None:
    """Fill `losses`, of shape (n_nodes, n_shrinkages), with the loss of the shrunk values.

    `class_costs` are for `COST_WEIGHTED_LOSS`: by class, how much an error on it costs.
    """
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
        if loss_kind in (SQUARED_LOSS_OF_NUMBERS, POISSON_LOSS, ABSOLUTE_LOSS):
            origin = mean[0]
            weight, sums[0], loss_at_origin = _sum_residuals(rows, held, origin)
            if loss_kind == POISSON_LOSS:
                loss_at_origin = _sum_losses(rows, held, origin, loss_kind)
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
                offset = value - origin
                if loss_kind == ABSOLUTE_LOSS:  # No sums can stand in for the rows here.
                    loss = _sum_losses(rows, held, value, loss_kind)
                elif loss_kind == POISSON_LOSS:
                    log_ratio = math.log(value / origin) if min(value, origin) > 0 else 0.0
                    loss += offset * weight - (sums[0] + weight * origin) * log_ratio
                elif loss_kind != LOG_LOSS:
                    loss += offset * (offset * weight - 2 * sums[output])
                elif sums[output]:
                    loss -= sums[output] * math.log(max(value, _LEAST_PROBABILITY))
                space.shrunk[output] = value
                for_children = value - step_out * mean[output]
                space.inherited[top, k, output] = space.inherited[top + 1, k, output] = for_children
            if loss_kind == COST_WEIGHTED_LOSS:
                loss = _cost_weighted_loss(space.shrunk, sums, class_costs)
            losses[node, k] = max(0.0, loss)

        if tree.right[node] == LEAF:
            top -= 1
        else:
            top += 1
            _send_to_children(tree, node, held, slices)
