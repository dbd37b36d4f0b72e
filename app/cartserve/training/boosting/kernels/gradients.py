"""Each row's gradient and hessian, and the sample of rows that a tree learns from."""

import math

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper
from cartserve.compiled.mixing import mix
from cartserve.training.boosting.kernels.layout import (
    ABSOLUTE_ERROR,
    GRADIENT,
    HESSIAN,
    LOG_LOSS,
    MULTINOMIAL_LOSS,
    RIDING,
    SAMPLED,
    SQUARED_ERROR,
    Record,
    RowState,
)

_SUM_BITS = 62
_SMALLEST_PEAK = 1e-280
"""A unit of the grid must stay a normal number."""
_DRAW_MASK = (1 << 32) - 1
_LARGEST_EXPONENT = 300.0
_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves the nearest whole number in a double's low bits."""
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_LN_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))


@helper
def _exp(value: float) -> float:
    """To eleven digits. Unlike the C library's, it lets a loop take several rows at once."""
    value = min(max(value, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    shifted = value * (1 / _LN_2) + _ROUNDER
    rest, series = value - (shifted - _ROUNDER) * _LN_2, 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    power_of_two = (np.float64(shifted).view(np.int64) + _EXPONENT_BIAS) << _MANTISSA_BITS
    return series * np.int64(power_of_two).view(np.float64)


@helper
def set_log_sums(scores: Floats, log_sums: Floats, start: int, stop: int) -> None:
    for row in range(start, stop):
        highest, total = scores[0, row], 0.0
        for output in range(len(scores)):
            highest = max(highest, scores[output, row])
        for output in range(len(scores)):
            total += _exp(scores[output, row] - highest)
        log_sums[row] = highest + math.log(total)


@helper
def set_derivatives(
    loss: int, power: float, output: int, rows: RowState, start: int, stop: int
) -> None:
    """Of the loss, with respect to one score of each row."""
    scores, targets = rows.scores[output][start:stop], rows.targets[start:stop]
    weights, log_sums = rows.weights[start:stop], rows.log_sums[start:stop]
    out = rows.derivatives[2 * start : 2 * stop]
    if loss == LOG_LOSS:
        for i in range(len(scores)):
            share = 1 / (1 + _exp(-scores[i]))
            out[2 * i] = weights[i] * (share - targets[i])
            out[2 * i + 1] = weights[i] * share * (1 - share)
    elif loss == MULTINOMIAL_LOSS:
        for i in range(len(scores)):
            share = min(_exp(scores[i] - log_sums[i]), 1.0)
            out[2 * i] = weights[i] * (share - (targets[i] == output))
            out[2 * i + 1] = weights[i] * share * (1 - share)
    elif loss == SQUARED_ERROR:
        for i in range(len(scores)):
            out[2 * i], out[2 * i + 1] = weights[i] * (scores[i] - targets[i]), weights[i]
    elif loss == ABSOLUTE_ERROR:
        for i in range(len(scores)):
            out[2 * i], out[2 * i + 1] = weights[i] * np.sign(scores[i] - targets[i]), weights[i]
    else:
        for i in range(len(scores)):
            mean, scale = _exp(scores[i]), weights[i] * _exp((1 - power) * scores[i])
            out[2 * i] = scale * (mean - targets[i])
            out[2 * i + 1] = scale * ((2 - power) * mean + (power - 1) * targets[i])


@helper
def sample_rows(root: Record, subsample: float, rows: RowState, start: int, stop: int) -> None:
    """List a shard's sampled and riding rows. Each row's draw follows from its place alone."""
    sampled, riding, weights = rows.lists[SAMPLED], rows.lists[RIDING], rows.weights
    bar, seed = np.int64(subsample * (_DRAW_MASK + 1)), root.seed
    n_sampled = n_riding = np.uint64(start)
    for row in range(start, stop):
        is_sampled = np.uint64((weights[np.uint64(row)] > 0) & (mix(seed, row) & _DRAW_MASK < bar))
        # The row is written to both lists, and only the one that it belongs to grows.
        sampled[n_sampled] = riding[n_riding] = row
        n_sampled += is_sampled
        n_riding += np.uint64(1) - is_sampled
    root.starts[SAMPLED] = root.starts[RIDING] = start
    root.stops[SAMPLED], root.stops[RIDING] = n_sampled, n_riding


@helper
def find_peaks(bits: Ints, peaks: Ints) -> None:
    """The largest gradient and hessian, as bits, which without their sign sort as doubles do."""
    gradient = hessian = 0
    for i in range(len(bits) // 2):
        gradient = max(gradient, bits[2 * i] & 0x7FFFFFFFFFFFFFFF)
        hessian = max(hessian, bits[2 * i + 1])
    peaks[GRADIENT], peaks[HESSIAN] = gradient, hessian


@helper
def fit_grid(grid: Record, settings: Record, peaks_by_thread: Ints) -> None:
    """As fine as it can be while no sum of pairs can overflow."""
    gradient = hessian = _SMALLEST_PEAK
    for peaks in peaks_by_thread:
        gradient = max(gradient, np.int64(peaks[GRADIENT]).view(np.float64))
        hessian = max(hessian, np.int64(peaks[HESSIAN]).view(np.float64))
    grid.gradient_unit = gradient / (1 << (_SUM_BITS - settings.count_bits))
    grid.hessian_unit = hessian / (1 << (_SUM_BITS - 2 * settings.count_bits))
    grid.l2_regularization = min(settings.l2_regularization / grid.hessian_unit, 1e100)


@helper
def dropped_bits(count_bits: int) -> int:
    """Of a gradient, so that a sum of squares cannot overflow either."""
    return (_SUM_BITS - count_bits + 1) // 2


@helper
def put_on_grid(sampled: Ints, grid: Record, count_bits: int, rows: RowState, sums: Ints) -> None:
    """Turn these rows' derivatives into pairs. `sums` gets their sum, then the sum of squares."""
    per_gradient, per_hessian = 1 / grid.gradient_unit, 1 / grid.hessian_unit
    derivatives, pairs, dropped = rows.derivatives, rows.pairs, dropped_bits(count_bits)
    sum_gradients = sum_hessians = sum_squares = 0
    for i in range(len(sampled)):
        cell, next_cell = np.uint64(2 * sampled[i]), np.uint64(2 * sampled[i] + 1)
        gradient = np.int64(derivatives[cell] * per_gradient)
        hessian = max(1, int(derivatives[next_cell] * per_hessian + 0.5)) << count_bits | 1
        pairs[cell], pairs[next_cell] = gradient, hessian
        sum_gradients += gradient
        sum_hessians += hessian
        sum_squares += (gradient >> dropped) ** 2
    sums[0], sums[1], sums[2] = sum_gradients, sum_hessians, sum_squares
