"""Passes over a finished tree: what each split is worth, and how nodes do on other rows."""

from typing import NamedTuple

import numpy as np

from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.model.tree import LEAF
from cartserve.training.kernels.compiling import helper, kernel
from cartserve.training.kernels.layout import Matrix

_NONE = -1


class Splits(NamedTuple):
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    categories: Ints


class Answers(NamedTuple):
    weight: Floats
    starts: Ints
    columns: Ints
    numbers: Floats


class HeldOut(NamedTuple):
    matrix: Matrix
    rows: Ints
    targets: Floats
    weights: Floats


@helper
def _merge(one: int, other: int, alpha: Floats, links: Ints) -> int:
    """Join two skew heaps, highest alpha on top. `links` holds each item's two children."""
    root = tail = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and alpha[other] > alpha[one]):
            one, other = other, one
        if tail == _NONE:
            root = one
        else:
            links[0, tail] = one
        if other == _NONE:
            break
        tail, one = one, links[1, one]
        links[1, tail] = links[0, tail]
    return root


@kernel
def find_collapses(right: Ints, gain: Floats, alpha: Floats, total: Floats, links: Ints) -> None:
    """The `ccp_alpha` from which each split is pruned, in O(n log n); -inf for leaves.

    A split falls together with those groups of splits below it that would outlast it.
    `links` has four rows: two heap children, the group's size, and the subtree's heap.
    """
    for node in range(len(right) - 1, -1, -1):
        links[0, node] = links[1, node] = links[3, node] = _NONE
        alpha[node] = -np.inf
        if right[node] == LEAF:
            continue
        heap = _merge(links[3, node + 1], links[3, right[node]], alpha, links)
        total[node], links[2, node] = gain[node], 1
        while heap != _NONE and alpha[heap] > total[node] / links[2, node]:
            total[node] += total[heap]
            links[2, node] += links[2, heap]
            heap = _merge(links[0, heap], links[1, heap], alpha, links)
        alpha[node] = total[node] / links[2, node]
        links[0, node], links[3, node] = heap, node
    for node in range(len(right)):
        if right[node] != LEAF:
            alpha[node + 1] = min(alpha[node + 1], alpha[node])
            alpha[right[node]] = min(alpha[right[node]], alpha[node])


@helper
def _goes_left(splits: Splits, node: int, value: float) -> bool:
    low, high = splits.category_starts[node], splits.category_starts[node + 1]
    if value != value:
        return splits.missing_left[node]
    if low == high:
        return value <= splits.threshold[node]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if splits.categories[middle] <= value else (low, middle)
    return splits.categories[low] == value


@kernel
def measure_losses(
    splits: Splits,
    answers: Answers,
    held: HeldOut,
    regression: bool,
    shrinkages: Floats,
    squared: Floats,
    mistakes: Floats,
    spans: Ints,
    shrunk: Floats,
    pair: Floats,
) -> None:
    """The loss on the held-out rows that reach each node, were that node a leaf.

    `squared`, of shape (nodes, shrinkages), gets the squared loss. `mistakes` gets the weight
    that is misclassified or, in regression, the squared loss without shrinkage. `held.rows` is
    reordered. `spans` holds (start, stop, parent, slot) by node, and `shrunk`, of shape (slots,
    shrinkages, width), what is carried down to the nodes that wait their turn.
    """
    rows, plain, seen, width = held.rows, pair[0], pair[1], pair.shape[1]
    spans[0, 0], spans[0, 1], spans[0, 2], spans[0, 3] = 0, len(rows), _NONE, 0
    for node in range(len(splits.right)):
        start, stop, parent, slot = spans[node, 0], spans[node, 1], spans[node, 2], spans[node, 3]
        for label in range(width):
            plain[label] = seen[label] = 0.0
        likeliest = answers.columns[answers.starts[node]]
        for item in range(answers.starts[node], answers.starts[node + 1]):
            plain[answers.columns[item]] = answers.numbers[item]
            if answers.numbers[item] > plain[likeliest]:
                likeliest = answers.columns[item]

        split, middle = splits.right[node] != LEAF, start
        column = splits.feature[node] * held.matrix.column_step
        weight = wrong = 0.0
        for i in range(start, stop):
            row = rows[i]
            row_weight, target = held.weights[row] if len(held.weights) else 1.0, held.targets[row]
            weight += row_weight
            if regression:
                seen[0] += row_weight * (target - plain[0])
                wrong += row_weight * (target - plain[0]) ** 2
            else:
                wrong += row_weight * (target != likeliest)
                if target < width:
                    seen[int(target)] += row_weight
            if split:
                value = held.matrix.cells[row * held.matrix.row_step + column]
                rows[i], rows[middle] = rows[middle], row
                middle += _goes_left(splits, node, value)
        mistakes[node] = wrong

        for k in range(len(shrinkages)):
            step_in = 1.0 if parent == _NONE else 1 / (1 + shrinkages[k] / answers.weight[parent])
            step_out = 1 / (1 + shrinkages[k] / answers.weight[node])
            loss = wrong if regression else weight
            for label in range(width):
                carried = 0.0 if parent == _NONE else shrunk[slot, k, label]
                value = carried + step_in * plain[label]
                moved = value - plain[0] if regression else value
                loss += moved * (moved * weight - 2 * seen[label])
                shrunk[slot, k, label] = shrunk[slot + 1, k, label] = (
                    value - step_out * plain[label]
                )
            squared[node, k] = max(0.0, loss)

        for side in range(2 if split else 0):
            child = splits.right[node] if side else node + 1
            spans[child, 0], spans[child, 1] = (middle, stop) if side else (start, middle)
            spans[child, 2], spans[child, 3] = node, slot + 1 - side


@kernel
def add_curve(right: Ints, falls_at: Ints, losses: Floats, curve: Floats, until: Ints) -> None:
    """Add each node's losses to the levels of `curve` at which that node is a leaf."""
    until[0] = len(curve)
    for node in range(len(right)):
        for level in range(falls_at[node], until[node]):
            for k in range(curve.shape[1]):
                curve[level, k] += losses[node, k]
        if right[node] != LEAF:
            until[node + 1] = until[right[node]] = falls_at[node]


@kernel
def keep_helpful_splits(right: Ints, losses: Floats, keep: Flags) -> None:
    """Reduced-error pruning: from the bottom up, a split stays only if it lowers the loss."""
    for node in range(len(right) - 1, -1, -1):
        keep[node] = right[node] != LEAF and losses[node + 1] + losses[right[node]] < losses[node]
        if keep[node]:
            losses[node] = losses[node + 1] + losses[right[node]]
    for node in range(len(right)):
        if right[node] != LEAF and not keep[node]:
            keep[node + 1] = keep[right[node]] = False
