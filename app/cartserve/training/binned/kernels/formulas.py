"""Choose a formula's columns by forward selection: from rows, or from their Gram matrix."""

import math

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.model.leaves import MOST_TERMS
from cartserve.training.binned.kernels.layout import NO_COLUMN
from cartserve.training.binned.kernels.linear_layout import (
    FIRST_COLUMN,
    N_FACTORS,
    ONE,
    SHORTLIST,
    TARGET,
    Numbers,
    Selection,
)
from cartserve.training.sorting.kernels.layout import Record

FEWEST_ROWS_FOR_A_TERM = 10
_PRICE_OF_A_TERM = 4
"""It must gain so many rows' squared error, which puts its slope two standard errors from 0."""
_NEARLY_FIXED, _FIXED = 1e-4, 1e-10
"""Shares of a column's variance that the other terms leave. Below the second it is rounding."""
_PRICE_OF_A_DIFFERENCE = 25
"""Two columns that nearly fix each other bring huge slopes that cancel, so they must be surer."""
_ROUNDING = 1e-13


@inlined
def _best_column(
    selection: Selection, n_columns: int, step: int, squared_error: float, n_rows: float
) -> tuple[int, float, float]:
    """The column, what it gains, and what it gains for each term if its partner may follow it.

    A bill may go by the difference of two meter readings, of which neither tells anything alone.
    """
    best, best_gain, best_merit = NO_COLUMN, 0.0, 0.0
    least_for_difference = (
        _PRICE_OF_A_DIFFERENCE * squared_error / (n_rows + _PRICE_OF_A_DIFFERENCE)
    )
    for column in range(n_columns):
        unexplained, variance = selection.unexplained[column], selection.variances[column]
        if not unexplained > _FIXED * variance > 0:
            continue
        merit = gain = selection.covariances[column] ** 2 / unexplained
        if unexplained <= _NEARLY_FIXED * variance and gain <= least_for_difference:
            continue
        if step + 1 < MOST_TERMS and selection.partners[column] != NO_COLUMN:
            more = _gain_of_partner(selection, column, step)
            merit = max(gain, (gain + more) / 2) if more > least_for_difference else gain
        if merit > best_merit * (1 + 1e-9):
            best, best_gain, best_merit = column, gain, merit
    return best, best_gain, best_merit


@inlined
def _gain_of_partner(selection: Selection, column: int, step: int) -> float:
    """Once this column has been taken."""
    partner, shared = selection.partners[column], selection.shared[column]
    for earlier in range(step):
        shared -= selection.factor[earlier, column] * selection.factor[earlier, partner]
    slope = shared / selection.unexplained[column]
    unexplained = selection.unexplained[partner] - slope * shared
    if not unexplained > _FIXED * selection.variances[partner] > 0:
        return 0.0
    covariance = selection.covariances[partner] - slope * selection.covariances[column]
    return covariance**2 / unexplained


@inlined
def _is_worth_a_term(gain: float, squared_error: float, n_rows: float) -> bool:
    return n_rows >= FEWEST_ROWS_FOR_A_TERM and gain * n_rows > _PRICE_OF_A_TERM * squared_error


@inlined
def _take_column(selection: Selection, n_columns: int, step: int, chosen: int) -> None:
    """`factor[step]` comes with the chosen column's covariances."""
    factor, pivot, effect = selection.factor, selection.pivots[step], selection.effects[step]
    for column in range(n_columns):
        rest = factor[step, column]
        for earlier in range(step):
            rest -= factor[earlier, chosen] * factor[earlier, column]
        factor[step, column] = rest = rest / pivot
        selection.unexplained[column] -= rest * rest
        selection.covariances[column] -= rest * effect


@inlined
def _set_pivot(selection: Selection, step: int, chosen: int) -> None:
    selection.pivots[step] = math.sqrt(selection.unexplained[chosen])
    selection.effects[step] = selection.covariances[chosen] / selection.pivots[step]


@inlined
def _covariance(gram: Floats, one: int, other: int) -> float:
    high, low = max(one, other), min(one, other)
    sum_of_high, sum_of_low = gram[high * (high + 1) // 2 + ONE], gram[low * (low + 1) // 2 + ONE]
    return gram[high * (high + 1) // 2 + low] - sum_of_high * sum_of_low / gram[ONE]


@helper
def error_of_gram(gram: Floats, n_rows: float, selection: Selection) -> float:
    """The squared error that the best formula of a Gram matrix's columns leaves."""
    n_columns = N_FACTORS - FIRST_COLUMN
    for column in range(n_columns):
        own = FIRST_COLUMN + column
        variance, squares = _covariance(gram, own, own), gram[own * (own + 1) // 2 + own]
        variance = variance if variance > 1e-9 * squares else 0.0
        selection.variances[column] = selection.unexplained[column] = variance
        selection.covariances[column] = _covariance(gram, own, TARGET)
        # A partner follows its column in the shortlist.
        has_partner = column + 1 < SHORTLIST
        selection.partners[column] = column + 1 if has_partner else NO_COLUMN
        selection.shared[column] = _covariance(gram, own, own + 1) if has_partner else 0.0
    squared_error = _covariance(gram, TARGET, TARGET)
    for step in range(MOST_TERMS):
        chosen, gain, merit = _best_column(selection, n_columns, step, squared_error, n_rows)
        if chosen == NO_COLUMN or not _is_worth_a_term(merit, squared_error, n_rows):
            break
        squared_error -= gain
        if step + 1 < MOST_TERMS:
            _set_pivot(selection, step, chosen)
            for column in range(n_columns):
                covariance = _covariance(gram, FIRST_COLUMN + chosen, FIRST_COLUMN + column)
                selection.factor[step, column] = covariance
            _take_column(selection, n_columns, step, chosen)
    return max(squared_error, 0.0)


@helper
def _sum_moments(
    rows: Ints, numbers: Numbers, weights: Floats, selection: Selection, node: Record
) -> None:
    """The means, and then the sums of squares about them."""
    values, targets, n_columns = numbers.values, numbers.targets, np.uint64(numbers.values.shape[1])
    means, variances, covariances = selection.means, selection.variances, selection.covariances
    for column in range(n_columns):
        means[column] = variances[column] = covariances[column] = 0.0
    weight = mean = squared_error = 0.0
    least = most = targets[rows[0]]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        own, target = weights[row], targets[row]
        weight, mean = weight + own, mean + own * target
        least, most = min(least, target), max(most, target)
        for column in range(n_columns):
            means[column] += own * values[row, column]
    mean /= weight
    for column in range(n_columns):
        means[column] /= weight
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        own, residual = weights[row], targets[row] - mean
        squared_error += own * residual * residual
        for column in range(n_columns):
            deviation = values[row, column] - means[column]
            variances[column] += own * deviation * deviation
            covariances[column] += own * deviation * residual
    for column in range(n_columns):
        partner, shared = numbers.partners[column], 0.0
        for i in range(len(rows) if partner != NO_COLUMN else 0):
            row = np.uint64(rows[i])
            deviation = weights[row] * (values[row, column] - means[column])
            shared += deviation * (values[row, partner] - means[partner])
        selection.partners[column], selection.shared[column] = partner, shared
        if variances[column] <= weight * (_ROUNDING * means[column]) ** 2 * len(rows):
            variances[column] = 0.0  # All values are one, and their mean is a rounding off it.
        selection.unexplained[column] = variances[column]
    node.weight, node.mean, node.least, node.most = weight, mean, least, most
    node.squared_error = squared_error if least < most else 0.0


@helper
def _sum_covariances(
    rows: Ints, numbers: Numbers, weights: Floats, means: Floats, chosen: int, sums: Floats
) -> None:
    values, n_columns = numbers.values, np.uint64(numbers.values.shape[1])
    for column in range(n_columns):
        sums[column] = 0.0
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        own = weights[row] * (values[row, chosen] - means[chosen])
        for column in range(n_columns):
            sums[column] += own * (values[row, column] - means[column])


@helper
def fit_formula(
    rows: Ints, n_steps: int, numbers: Numbers, weights: Floats, selection: Selection, node: Record
) -> None:
    """Give the node its formula. Steps beyond `MOST_TERMS` only lengthen its shortlist."""
    _sum_moments(rows, numbers, weights, selection, node)
    n_columns, at_first = numbers.values.shape[1], node.squared_error
    node.n_terms = node.n_shortlisted = 0
    n_rows, advance = float(len(rows)), 0.0
    for step in range(n_steps if at_first else 0):
        chosen, gain, merit = _best_column(selection, n_columns, step, node.squared_error, n_rows)
        is_open = node.n_terms == step < MOST_TERMS and merit > _ROUNDING * at_first
        is_term = is_open and _is_worth_a_term(merit, node.squared_error, n_rows)
        if chosen == NO_COLUMN or not (is_term or n_steps > MOST_TERMS):
            break
        node.columns[step], node.centres[step] = chosen, selection.means[chosen]
        node.n_shortlisted += 1
        if is_term:
            # The two columns of a difference share its gain.
            node.n_terms, node.gains[step] = step + 1, max(merit - advance, 0.0)
            advance = merit - gain
            node.squared_error = max(node.squared_error - gain, 0.0)
        _set_pivot(selection, step, chosen)
        if step + 1 < n_steps:
            _sum_covariances(
                rows, numbers, weights, selection.means, chosen, selection.factor[step]
            )
            _take_column(selection, n_columns, step, chosen)
    for term in range(node.n_terms - 1, -1, -1):
        rest = selection.effects[term]
        for later in range(term + 1, node.n_terms):
            rest -= selection.factor[term, node.columns[later]] * node.slopes[later]
        node.slopes[term] = rest / selection.pivots[term]
        node.lows[term], node.highs[term] = -np.inf, np.inf


@helper
def find_ranges(rows: Ints, numbers: Numbers, node: Record) -> None:
    for term in range(node.n_terms):
        low, high, column = np.inf, -np.inf, node.columns[term]
        for i in range(len(rows)):
            value = numbers.values[rows[i], column]
            low, high = min(low, value), max(high, value)
        node.lows[term], node.highs[term] = low, high


@inlined
def residual_of(row: int, numbers: Numbers, node: Record, is_held_in_range: bool) -> float:
    prediction = node.mean
    for term in range(node.n_terms):
        value = min(max(numbers.values[row, node.columns[term]], node.lows[term]), node.highs[term])
        prediction += node.slopes[term] * (value - node.centres[term])
    if is_held_in_range:
        prediction = min(max(prediction, node.least), node.most)
    return numbers.targets[row] - prediction
