"""Local scoring: take the loss's derivatives, and then fit each term in turn to what is left."""

import math

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.compiled.compiling import inlined, kernel
from cartserve.training.additive.kernels.layout import Entries, Space, Tables
from cartserve.training.additive.kernels.smoothing import smooth
from cartserve.training.boosting.kernels.gradients import set_derivatives, set_log_sums
from cartserve.training.boosting.kernels.layout import MULTINOMIAL_LOSS, Record, RowState

_LEAST_CURVATURE = 1e-9
"""For a unit of weight. Without any, a class that is told apart perfectly would have no scale."""


@kernel
def take_derivatives(
    loss: int, power: float, longest_step: float, output: int, rows: RowState
) -> None:
    """Hessians are raised where Newton's step would overshoot, which moves no fixed point."""
    n_rows, derivatives = len(rows.targets), rows.derivatives
    if loss == MULTINOMIAL_LOSS and not output:
        set_log_sums(rows.scores, rows.log_sums, np.int64(0), n_rows)
    set_derivatives(loss, power, output, rows, np.int64(0), n_rows)
    for row in range(n_rows):
        least = max(abs(derivatives[2 * row]) / longest_step, _LEAST_CURVATURE * rows.weights[row])
        derivatives[2 * row + 1] = max(derivatives[2 * row + 1], least)


@kernel
def follow_log_sums(before: Floats, after: Floats, log_sums: Floats) -> None:
    """Keep the softmax's divisor current, once one class's scores have moved."""
    for row in range(len(log_sums)):
        others = max(-math.expm1(before[row] - log_sums[row]), 1e-12)
        log_sums[row] += math.log(others + math.exp(after[row] - log_sums[row]))


@inlined
def _fill_histogram(
    term: Record, entries: Entries, pairs: Floats, shift: float, totals: Floats, sums: Floats
) -> None:
    """`shift` has been added to all scores since the rows' `pairs` were last brought up to date."""
    n = term.n_cells[0] * term.n_cells[1]
    for cell in range(n):
        sums[cell, 0] = sums[cell, 1] = 0.0
    rows, cells = entries.rows[term.start : term.stop], entries.cells[term.start : term.stop]
    for i in range(len(rows)):
        row, cell = np.uint32(rows[i]), np.uint32(cells[i])
        sums[cell, 0] += pairs[row, 0]
        sums[cell, 1] += pairs[row, 1]
    gradient, hessian = totals[0], totals[1]
    for cell in range(n):
        sums[cell, 0] += shift * sums[cell, 1]
        gradient, hessian = gradient - sums[cell, 0], hessian - sums[cell, 1]
    if hessian > 1e-12 * totals[1]:  # Less is only rounding.
        sums[term.usual_cell, 0] += gradient
        sums[term.usual_cell, 1] += hessian


@kernel
def sweep(
    entries: Entries,
    tables: Tables,
    dispersion: float,
    pairs: Floats,
    scores: Floats,
    space: Space,
) -> None:
    """`pairs` has each row's gradient and hessian. The gradients follow the scores as they move.

    Only the rows that have entries are visited, since the others all move alike.
    """
    shift, totals, changes = 0.0, space.vectors[3, :2], space.vectors[0]
    totals[0] = totals[1] = 0.0
    for row in range(len(pairs)):
        totals[0] += pairs[row, 0]
        totals[1] += pairs[row, 1]
    for term in entries.terms:
        n, first = term.n_cells[0] * term.n_cells[1], term.first_cell
        _fill_histogram(term, entries, pairs, shift, totals, space.sums)
        smooth(term, dispersion, tables, space)
        for cell in range(n):
            value = changes[cell]
            changes[cell] = value - tables.values[first + cell]
            tables.values[first + cell], tables.hessians[first + cell] = value, space.sums[cell, 1]
            totals[0] += changes[cell] * space.sums[cell, 1]
        usual = changes[term.usual_cell]
        shift += usual
        rows, cells = entries.rows[term.start : term.stop], entries.cells[term.start : term.stop]
        for i in range(len(rows)):
            row, change = np.uint32(rows[i]), changes[np.uint32(cells[i])] - usual
            scores[row] += change
            pairs[row, 0] += change * pairs[row, 1]
    for row in range(len(pairs)):
        scores[row] += shift
        pairs[row, 0] += shift * pairs[row, 1]


@kernel
def add_values(entries: Entries, values: Floats, scores: Floats) -> None:
    """Add each term's value to each row's score."""
    shift = 0.0
    for term in entries.terms:
        own = values[term.first_cell :]
        usual = own[term.usual_cell]
        shift += usual
        for i in range(term.start, term.stop):
            scores[entries.rows[i]] += own[entries.cells[i]] - usual
    for row in range(len(scores)):
        scores[row] += shift
