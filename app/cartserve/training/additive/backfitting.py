"""Fit the terms' tables to some rows, one term after another, until they settle.

How far a table may stray from flat is learned along the way, by empirical Bayes (MacKay, 1992). So
a strong column gets a detailed table, and one of noise stays all but flat.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.links import LARGEST_LOG
from cartserve.training.additive.kernels.layout import Entries, Space, Tables
from cartserve.training.additive.kernels.sweeping import (
    add_values,
    follow_log_sums,
    sweep,
    take_derivatives,
)
from cartserve.training.additive.terms import Term, packed
from cartserve.training.boosting.losses import AbsoluteError, Loss
from cartserve.training.boosting.workspace import new_rows

_FIRST_VARIANCE = 20.0
"""Of a table's values, as a multiple of the variance of the mean of all rows."""
_LEAST_VARIANCE = 20.0
"""Likewise, of all tables together. A table that had none left could never grow again."""
_BORROWED_FREEDOM = 2.0
"""A table's variance is drawn towards that of a usual one, as by so many degrees of freedom."""
_TAIL_FREEDOM = 4.0
"""The words of a column share a Student's t of this many degrees, since a few tell the most."""
_LEAST_SQUARES = 1e-10
"""Of all gradients together, so that a perfect fit still leaves the prior a say."""
_LEAST_WIDTH = 0.2
"""Of the rounded kink of absolute error, against the usual miss of a constant."""
_TOLERATED_OVERSHOOT, _BALANCING_ROUNDS = 0.2, 20


@dataclass(frozen=True, eq=False)
class Layer:
    """Some terms of one score, with their tables so far. Most arrays have an item for each cell.

    The terms of a *block* share one variance. Each term is its own block, but for a column's words.
    """

    terms: Sequence[Term]
    entries: Entries
    starts: Ints
    """Shape (n_terms + 1,): where each term's cells start."""
    blocks: Ints
    shares_block: Ints
    """The cells of the terms that do."""
    variances: Floats
    """By block. They are NaN before the first sweep."""
    factors: Floats
    """Of each cell's variance, against its block's."""
    values: Floats
    hessians: Floats
    freedoms: Floats

    @classmethod
    def of(cls, terms: Sequence[Term]) -> Self:
        sizes = np.array([term.n_cells for term in terms], dtype=np.int64)
        numbers: dict[int | str, int] = {}
        keys = (place if term.block is None else term.block for place, term in enumerate(terms))
        blocks = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
        shares_block = np.flatnonzero((np.bincount(blocks)[blocks] > 1).repeat(sizes))
        variances, factors = np.full(len(numbers), np.nan), np.ones(sizes.sum())
        layout = terms, packed(terms), offsets(sizes), blocks.repeat(sizes), shares_block
        return cls(*layout, variances, factors, *np.zeros((3, sizes.sum())))

    def copied(self) -> Self:
        """The copy can be fitted further while this one stays as it is."""
        names = "variances", "factors", "values", "hessians", "freedoms"
        return replace(self, **{name: getattr(self, name).copy() for name in names})

    def tables(self) -> Iterator[tuple[Term, Floats, Floats]]:
        """Give each term with its values and its hessians."""
        for term, start, stop in zip(self.terms, self.starts, self.starts[1:], strict=False):
            yield term, self.values[start:stop], self.hessians[start:stop]

    def strengths(self) -> Floats:
        """For each term, twice the loss that a flat table in its place would add."""
        starts, hessians = self.starts[:-1], self.hessians
        if not self.terms:
            return np.empty(0)
        means = np.add.reduceat(hessians * self.values, starts) / np.add.reduceat(hessians, starts)
        deviations = self.values - means.repeat(np.diff(self.starts))
        return np.add.reduceat(hessians * np.square(deviations), starts)

    def sweep(self, dispersion: float, pairs: Floats, scores: Floats) -> None:
        """Fit each table once, and then the variances. `pairs` are gradients and hessians."""
        if not self.terms:
            return
        variances, blocks, factors = self.variances, self.blocks, self.factors
        unit = dispersion / pairs[:, 1].sum()
        least = unit * min(1.0, _LEAST_VARIANCE / len(variances))
        variances[:] = np.where(np.isnan(variances), _FIRST_VARIANCE * least, variances)
        priors, squares = np.maximum(variances, least)[blocks] * factors, np.empty(len(blocks))
        tables = Tables(self.values, priors, squares, self.freedoms, self.hessians)
        sweep(self.entries, tables, dispersion, pairs, scores, self._new_space())

        sums, freedoms = np.bincount(blocks, squares / factors), np.bincount(blocks, self.freedoms)
        borrowed = _BORROWED_FREEDOM * np.exp(np.log(variances).mean())
        variances[:] = np.maximum((sums + borrowed) / (freedoms + _BORROWED_FREEDOM), least)
        cells = self.shares_block
        own = squares[cells] / variances[blocks[cells]]
        factors[cells] = (_TAIL_FREEDOM + own) / (_TAIL_FREEDOM + self.freedoms[cells])

    def _new_space(self) -> Space:
        terms, sizes = self.entries.terms, np.diff(self.starts)
        widths = 2 + (terms["n_ordered"][:, 0] > 1) * terms["n_cells"][:, 1]
        n_cells, band = int(sizes.max()), int((sizes * widths).max())
        return Space(
            sums=np.empty((n_cells, 2)),
            factor=np.empty(band),
            inverse=np.empty(2 * band),
            vectors=np.empty((4, n_cells)),
            links=np.empty((6, n_cells), dtype=np.int64),
        )


Layers = list[list[Layer]]
"""For each score."""


def copied(layers: Layers) -> Layers:
    return [[layer.copied() for layer in own] for own in layers]


class Backfit:
    """One model in the making. A row of weight 0 is only scored."""

    def __init__(self, targets: Floats, weights: Floats, loss: Loss, layers: Layers) -> None:
        self.loss, self.base_scores = loss, loss.base_scores(targets, weights)
        self.rows = new_rows(targets, weights, self.base_scores)
        self.dispersions = np.ones(loss.n_scores)
        """For each score, the variance of a gradient for each unit of its hessian."""
        self._targets, self._first_base = targets, self.base_scores[0]
        self._own_gradients: Floats | None = None
        self.set_layers(copied(layers))

    def aim_at_own_predictions(self) -> None:
        """Make later sweeps fit the model's present predictions in place of the targets.

        A shorter model so keeps the caution of the full one. On the targets it would fit the very
        noise that its steps were picked for.
        """
        scores = self.rows.scores
        if self.loss.link == "softmax":  # A gradient is a probability less a target.
            outputs = range(len(scores))
            self._own_gradients = np.array([self.derivatives(k)[:, 0].copy() for k in outputs])
        else:
            means = (
                np.exp(scores[0].clip(max=LARGEST_LOG)) if self.loss.link == "log" else scores[0]
            )
            self.rows = self.rows._replace(targets=means.copy())

    def set_layers(self, layers: Layers) -> None:
        self.layers, self.rows.scores[:] = layers, self.base_scores[:, None]
        for own, scores in zip(layers, self.rows.scores, strict=True):
            for layer in own:
                add_values(layer.entries, layer.values, scores)

    def move_base(self, shifts: Floats) -> None:
        self.base_scores = self.base_scores + shifts
        self.rows.scores[:] += shifts[:, None]

    def add(self, terms: Sequence[Term]) -> None:
        """As a new layer of each score."""
        layer = Layer.of(terms)
        for own in self.layers:
            own.append(layer.copied())

    def sweep(self, count: int, caution: float, only_newest: bool = False) -> None:
        """Fit all layers so many times, as if the noise were `caution` times what it is."""
        for _ in range(count):
            for output, layers in enumerate(self.layers):
                pairs = self.derivatives(output)
                self.dispersions[output] = self._dispersion(pairs, layers)
                self._sweep_score(output, layers[-1:] if only_newest else layers, caution, pairs)

    def _sweep_score(self, output: int, layers: list[Layer], caution: float, pairs: Floats) -> None:
        """Newton's method overshoots where the loss bends sharply, so a secant cuts it back."""
        scores, log_sums = self.rows.scores[output], self.rows.log_sums
        before, values_before = scores.copy(), [layer.values.copy() for layer in layers]
        for layer in layers:
            layer.sweep(caution * self.dispersions[output], pairs, scores)
        if self.loss.link == "identity":
            return
        moves, has_several = scores - before, self.loss.n_scores > 1
        foreseen, curvature = (pairs[:, 0] * moves).sum(), (pairs[:, 1] * moves * moves).sum()
        if has_several:
            log_sums_before = log_sums.copy()
            follow_log_sums(before, scores, log_sums)
        excess = (self.derivatives(output)[:, 0] * moves).sum() - foreseen
        if excess <= _TOLERATED_OVERSHOOT * curvature or not curvature:
            return
        share = curvature / (curvature + excess)
        scores[:] = before + share * moves
        for layer, values in zip(layers, values_before, strict=True):
            layer.values[:] = values + share * (layer.values - values)
        if has_several:
            log_sums[:] = log_sums_before
            follow_log_sums(before, scores, log_sums)

    def derivatives(self, output: int) -> Floats:
        """Each row's gradient and hessian. Several scores must be asked about in their order."""
        loss, rows = self.loss, self.rows
        take_derivatives(loss.code, loss.power, loss.longest_step, output, rows)
        pairs = rows.derivatives.reshape(-1, 2)
        if isinstance(loss, AbsoluteError):  # It has no curvature, so its kink is rounded off.
            residuals = rows.scores[0] - rows.targets
            width = max(self._usual_miss(residuals) / 2, self._least_width)
            pairs[:, 1] = rows.weights / np.maximum(np.abs(residuals), width)
            pairs[:, 0] = residuals * pairs[:, 1]
        if self._own_gradients is not None:
            pairs[:, 0] -= self._own_gradients[output]
        return pairs

    def losses(self, rows: Ints) -> Floats:
        """Of each of these rows, as the scores stand."""
        return self.loss.by_row(self.rows.scores[:, rows], self.rows.targets[rows])

    def balance(self, lowest: float) -> None:
        """Move the base, so that predictions that stop at the `lowest` are right on the whole."""
        rows, loss = self.rows._replace(targets=self._targets), self.loss
        if loss.link != "identity":
            self.move_base(loss.balancing_shifts(rows.scores, rows.targets, rows.weights))
            return
        for _ in range(_BALANCING_ROUNDS):
            answers = np.maximum(rows.scores[0], lowest)
            self.move_base(loss.base_scores(rows.targets - answers, rows.weights))
            if rows.scores.min() >= lowest:
                break

    @cached_property
    def _least_width(self) -> float:
        """Where most targets are equal, the usual miss would shrink without end."""
        return _LEAST_WIDTH * self._usual_miss(self._targets - self._first_base) or 1.0

    def _usual_miss(self, residuals: Floats) -> float:
        misses = residuals[(self.rows.weights > 0) & (residuals != 0)]
        return float(np.median(np.abs(misses))) if len(misses) else 0.0

    def _dispersion(self, pairs: Floats, layers: list[Layer]) -> float:
        """A class's variance follows from its probability. A number's is read off its residuals."""
        weights, hessians = self.rows.weights, pairs[:, 1]
        if self.loss.link == "softmax":
            return float((hessians * weights).sum() / hessians.sum())
        # Among rare claims, the zeros say next to nothing of the noise.
        telling = weights * self._targets if self.loss.link == "log" else weights
        used = sum(layer.freedoms.sum() for layer in layers) / (np.count_nonzero(telling) or 1)
        squares = max(float(np.square(pairs[:, 0]).sum()), _LEAST_SQUARES)
        return float(squares / max(1 - used, 0.1) / hessians.sum())
