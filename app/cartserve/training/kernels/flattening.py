"""Read a grown tree out of its working records, in preorder."""

import numpy as np

from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.training.kernels.compiling import kernel
from cartserve.training.kernels.impurity import class_of, weigh_rows
from cartserve.training.kernels.layout import (
    NO_SPLIT,
    ROW_MASK,
    SQUARED_ERROR,
    Matrix,
    Scratch,
    Work,
)
from cartserve.training.kernels.sorting import sort_pairs


@kernel
def order_nodes(work: Work, order: Ints, right: Ints, pending: Ints) -> tuple[int, int]:
    """List the nodes in preorder. Returns how many values and categories they hold."""
    pending[0, 0], pending[0, 1] = 0, NO_SPLIT
    top, values, categories = 1, 0, 0
    for place in range(len(order)):
        top -= 1
        order[place], right[place] = pending[top, 0], NO_SPLIT
        if pending[top, 1] != NO_SPLIT:
            right[pending[top, 1]] = place
        node = work.nodes[order[place]]
        values += node.classes
        if node.child != NO_SPLIT:
            categories += node.cut if work.is_category[node.feature] else 0
            pending[top, 0], pending[top, 1] = node.child + 1, place
            pending[top + 1, 0], pending[top + 1, 1] = node.child, NO_SPLIT
            top += 2
    return values, categories


@kernel
def read_splits(
    work: Work,
    scratch: Scratch,
    matrix: Matrix,
    order: Ints,
    whole: Ints,
    real: Floats,
    missing_left: Flags,
    starts: Ints,
    categories: Ints,
    last_seen: Ints,
) -> None:
    """Fill `whole` (feature, samples), `real` (threshold, weight, impurity, gain) and the rest."""
    starts[0] = 0
    for place in range(len(order)):
        node = work.nodes[order[place]]
        split = node.child != NO_SPLIT
        threshold, count = np.nan, 0
        column = node.feature * matrix.column_step
        if split and not work.is_category[node.feature]:
            low = matrix.cells[node.low_row * matrix.row_step + column]
            high = matrix.cells[node.high_row * matrix.row_step + column]
            threshold = low / 2 + high / 2
            if high != high:
                threshold = np.inf
            elif not low <= threshold < high:  # Neighbouring doubles have no midpoint.
                threshold = low
            threshold += 0.0
        elif split and node.cut == 0:
            threshold = np.inf
        elif split:
            for i in range(node.start, work.nodes[node.child].stop):
                code = matrix.cells[(work.lists[-1, i] & ROW_MASK) * matrix.row_step + column]
                if code == code and last_seen[int(code)] != place + 1:
                    last_seen[int(code)], scratch.sort.values[count] = place + 1, code
                    count += 1
            sort_pairs(scratch.sort, np.int64(count))
            for i in range(count):
                categories[starts[place] + i] = scratch.sort.values[i]
        starts[place + 1] = starts[place] + count
        whole[0, place] = node.feature if split else NO_SPLIT
        whole[1, place] = node.stop - node.start
        real[0, place], real[1, place], real[2, place] = threshold, node.weight, node.impurity
        real[3, place] = node.gain if split else 0.0
        missing_left[place] = split and node.missing_left


@kernel
def read_values(
    work: Work, scratch: Scratch, order: Ints, starts: Ints, columns: Ints, numbers: Floats
) -> None:
    """Fill the arrays of `NodeValues`."""
    rules, total = work.rules[0], scratch.tally.total
    starts[0] = filled = 0
    for place in range(len(order)):
        node = work.nodes[order[place]]
        rows = work.lists[-1][node.start : node.stop]
        if rules.criterion == SQUARED_ERROR:
            columns[filled], numbers[filled] = 0, node.mean
        elif node.classes == 1:
            columns[filled], numbers[filled] = class_of(rows[0]), 1.0
        elif rules.by_mean:
            columns[filled], numbers[filled] = 0, (node.units - node.sums) / node.units
            columns[filled + 1], numbers[filled + 1] = 1, node.sums / node.units
        else:
            weigh_rows(rows, work)
            for i in range(len(rows)):
                total[class_of(rows[i])] += work.units[rows[i] & ROW_MASK] if rules.weighted else 1
            at = filled
            for label in range(len(total)):
                if total[label]:
                    columns[at], numbers[at] = label, total[label] / node.units
                    total[label] = 0
                    at += 1
        filled += node.classes
        starts[place + 1] = filled
