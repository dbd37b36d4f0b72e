"""Fit one term's table to its histogram, under a Gaussian prior.

Along an ordered axis, each cell is the one before it plus an *innovation*: a walk that is drawn
back to the term's mean (an Ornstein-Uhlenbeck process). A level or a gap is its own innovation.
A pair's prior is the product of those of its axes.
"""

import math

import numpy as np

from cartserve.compiled.compiling import helper, inlined
from cartserve.training.additive.kernels.bands import (
    factorize,
    invert_band,
    place_in_inverse,
    solve,
)
from cartserve.training.additive.kernels.layout import Space, Tables
from cartserve.training.boosting.kernels.layout import Record
from cartserve.training.cart.kernels.pooling import END, Order, pool_violators

Pull = tuple[float, float]
"""What a cell, and the one before it on an axis, count in the cell's innovation."""


@helper
def _pull_along(n_ordered: int) -> Pull:
    """The correlation falls to 1/e over the whole axis, and each cell has the variance 1."""
    correlation = math.exp(-1 / max(n_ordered, 1))
    scale = 1 / math.sqrt(1 - correlation**2)
    return scale, -correlation * scale


@inlined
def _stencil(cell: int, term: Record, pulls: tuple[Pull, Pull]) -> tuple[float, ...]:
    """What the cell and those before it, on the second axis, the first and both, count."""
    row, column = divmod(cell, term.n_cells[1])
    down = pulls[0] if 0 < row < term.n_ordered[0] else (1.0, 0.0)
    across = pulls[1] if 0 < column < term.n_ordered[1] else (1.0, 0.0)
    return down[0] * across[0], down[0] * across[1], down[1] * across[0], down[1] * across[1]


@helper
def band_width(term: Record) -> int:
    return 1 + (term.n_ordered[0] > 1) * term.n_cells[1] + (term.n_ordered[1] > 1)


@inlined
def smooth(term: Record, dispersion: float, tables: Tables, space: Space) -> None:
    """Leave the new values in the first of the `vectors`. The term's mean has no prior."""
    n, width, first = term.n_cells[0] * term.n_cells[1], band_width(term), term.first_cell
    pulls = _pull_along(term.n_ordered[0]), _pull_along(term.n_ordered[1])
    back = 0, 1, term.n_cells[1], term.n_cells[1] + 1
    band, fitted, of_mean = space.factor, space.vectors[0, :n], space.vectors[1, :n]
    towards_mean, priors = space.vectors[2, :n], tables.priors[first:]
    for place in range(n * width):
        band[place] = 0.0
    for cell in range(n):
        hessian = space.sums[cell, 1] / dispersion
        band[cell * width], of_mean[cell], towards_mean[cell] = hessian, hessian, 0.0
        fitted[cell] = hessian * tables.values[first + cell] - space.sums[cell, 0] / dispersion
        stencil, precision = _stencil(cell, term, pulls), 1 / priors[cell]
        total = stencil[0] + stencil[1] + stencil[2] + stencil[3]
        for one in range(4):
            if stencil[one]:
                towards_mean[cell - back[one]] += precision * stencil[one] * total
                for other in range(one + 1):
                    if stencil[other]:
                        place = (cell - back[one]) * width + back[one] - back[other]
                        band[place] += precision * stencil[one] * stencil[other]
    factorize(band, width, n)
    solve(band, width, fitted)
    solve(band, width, of_mean)
    invert_band(band, width, n, space.inverse)

    mean = precision_of_mean = 0.0
    for cell in range(n):
        mean += towards_mean[cell] * fitted[cell]
        precision_of_mean += towards_mean[cell] * of_mean[cell]
    mean /= precision_of_mean
    for cell in range(n):
        fitted[cell] -= mean * of_mean[cell]
    for cell in range(n):
        stencil, innovation, by_mean, variance = _stencil(cell, term, pulls), 0.0, 0.0, 0.0
        for one in range(4):
            if stencil[one]:
                innovation += stencil[one] * fitted[cell - back[one]]
                by_mean += stencil[one] * of_mean[cell - back[one]]
                for other in range(4):
                    if stencil[other]:
                        place = place_in_inverse(cell - back[one], cell - back[other], width)
                        variance += stencil[one] * stencil[other] * space.inverse[place]
        variance += by_mean * by_mean / precision_of_mean
        tables.squares[first + cell] = innovation * innovation
        tables.freedoms[first + cell] = min(max(1 - variance / priors[cell], 0.0), 1.0)
    for cell in range(n):
        fitted[cell] += mean
    if term.direction:
        _make_monotonic(term, space)


@inlined
def _make_monotonic(term: Record, space: Space) -> None:
    n = term.n_ordered[1]
    values, weights, links = space.vectors[0, :n], space.vectors[1, :n], space.links
    for cell in range(n):
        values[cell] *= term.direction
        weights[cell] = max(space.sums[cell, 1], np.finfo(np.float64).tiny)
        links[0, cell] = links[1, cell] = cell - 1 if cell else END
        links[2, cell], links[3, cell], links[4, cell], links[5, cell] = cell, END, cell, 0
    order = Order(links[0], links[1], links[2], links[3])
    pool_violators(order, values, weights, links[4], links[5])
    for cell in range(n):
        values[cell] *= term.direction
