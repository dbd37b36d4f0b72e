"""The terms of an additive model: tables with an axis for each feature, and the rows in each cell.

Rows are numbered in the fold maker's order, which follows from what they hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.model.schema import Feature
from cartserve.training.additive.kernels.layout import TERM, Entries
from cartserve.training.sorting.binning import BinnedColumn, binned_columns
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS
from cartserve.training.sorting.training_rows import TrainingRows


class Axis(NamedTuple):
    """A feature's cells. The last is for gaps, and a category's first is for all other levels."""

    feature: int
    meanings: Floats
    """Of each cell but the last: its upper threshold, or its category."""
    is_category: bool

    @property
    def n_cells(self) -> int:
        return len(self.meanings) + 1

    @property
    def n_ordered(self) -> int:
        return 0 if self.is_category else len(self.meanings)


@dataclass(frozen=True, eq=False)
class Term:
    """The listed `rows` lie in their `cells`, and all other rows in the `usual_cell`."""

    axes: tuple[Axis, ...]
    rows: Ints
    cells: Ints
    usual_cell: int
    n_rows: int
    direction: int = 0
    block: str | None = None
    """Of a word: its column, whose words are all smoothed alike."""

    @classmethod
    def of(cls, axes: tuple[Axis, ...], cells: Ints) -> Self:
        """`cells` has one for every row."""
        usual = int(np.bincount(cells).argmax())
        rows = np.flatnonzero(cells != usual).astype(np.int32)
        return cls(axes, rows, cells[rows].astype(np.int32), usual, len(cells))

    @classmethod
    def crossing(cls, first: "Term", second: "Term") -> Self:
        """The pair of two terms of one feature each. A category comes first, for a narrow band."""
        if second.axes[0].is_category and not first.axes[0].is_category:
            first, second = second, first
        return cls.of(first.axes + second.axes, first.by_row() * second.n_cells + second.by_row())

    @cached_property
    def n_cells(self) -> int:
        return prod(axis.n_cells for axis in self.axes)

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(axis.feature for axis in self.axes)

    def by_row(self) -> Ints:
        cells = np.full(self.n_rows, self.usual_cell, dtype=np.int32)
        cells[self.rows] = self.cells
        return cells

    def sums(self, amounts: Floats) -> Floats:
        """For each cell, of an amount that each row has."""
        sums = np.bincount(self.cells, amounts[self.rows], self.n_cells).astype(np.float64)
        rest = amounts.sum() - sums.sum()
        if abs(rest) > 1e-12 * np.abs(sums).sum():  # Less is only rounding.
            sums[self.usual_cell] += rest
        return sums

    def regrouped(self, axis: Axis, new_cells: Ints) -> Self:
        """The term on another axis, in which each cell of this one has its new cell."""
        cells, usual = new_cells.astype(np.int32)[self.cells], int(new_cells[self.usual_cell])
        return replace(self, axes=(axis,), cells=cells, usual_cell=usual)

    def coarsened(self, most_bins: int, most_levels: int) -> Self:
        """Of one feature: with bins of about equal rows, or with only the commonest levels."""
        (axis,), counts = self.axes, np.bincount(self.by_row(), minlength=self.n_cells)[:-1]
        if axis.is_category:
            commonest = 1 + (-counts[1:]).argsort(kind="stable")[:most_levels]
            kept = np.append(OTHER_LEVELS, np.sort(commonest))
            cells = np.full(len(counts), OTHER_LEVELS)
            cells[kept] = np.arange(len(kept))
        else:
            kept = _last_cells(counts, most_bins)
            cells = kept.searchsorted(np.arange(len(counts)))
        coarse = axis._replace(meanings=axis.meanings[kept])
        return self.regrouped(coarse, np.append(cells, len(kept)))


def _last_cells(counts: Ints, most_bins: int) -> Ints:
    """Of each coarse bin. A cell counts as no more than a whole bin, so that none is wasted."""
    if len(counts) <= most_bins:
        return np.arange(len(counts))
    limit = float(counts.sum())
    for _ in range(4):
        limit = np.minimum(counts, limit).sum() / most_bins
    passed = np.minimum(counts, limit).cumsum()
    lasts = passed.searchsorted(passed[-1] * np.arange(1, most_bins) / most_bins)
    return np.unique(np.append(lasts, len(counts) - 1))


def main_terms(data: TrainingRows, order: Ints, features: Sequence[Feature]) -> list[Term]:
    """One for each feature that parts the rows, on boosting's bins. Ties go by their order."""
    places = np.empty(len(order), dtype=np.int32)
    places[order] = np.arange(len(order))
    terms = []
    for columns in binned_columns(data.columns, data.targets.values):
        first, info = columns[0], data.columns.info[columns[0].feature]
        axes, feature = (Axis(first.feature, first.meanings, False),), features[first.feature]
        if info["is_category"]:
            term = _category_term(columns, order)
        elif first.rows is None:
            term = Term.of(axes, first.bins[order].astype(np.int32))
        else:
            rows = places[first.rows]
            rising = rows.argsort()
            cells = first.bins[rising].astype(np.int32)
            term = Term(axes, rows[rising], cells, first.usual_bin, len(order))
        block = None if feature.word is None else feature.name
        terms.append(replace(term, direction=int(info["direction"]), block=block))
    return [term for term in terms if len(term.rows)]


def _category_term(columns: list[BinnedColumn], order: Ints) -> Term:
    """Boosting deals very many levels out to several columns, which are joined again here."""
    meanings, cells = [columns[0].meanings[:1]], np.full(len(order), OTHER_LEVELS, dtype=np.int32)
    for column in columns:
        bins, n_before = column.bins[order].astype(np.int32), sum(map(len, meanings))
        is_level = (bins != OTHER_LEVELS) & (bins < len(column.meanings))
        cells[is_level] = n_before + bins[is_level] - 1
        meanings.append(column.meanings[1:])
    axis = Axis(columns[0].feature, np.concatenate(meanings), True)
    cells[columns[0].bins[order] == len(columns[0].meanings)] = axis.n_cells - 1
    return Term.of((axis,), cells)


def packed(terms: Sequence[Term]) -> Entries:
    """As the kernels take them."""
    records, nothing = np.zeros(len(terms), TERM), np.empty(0, dtype=np.int32)
    starts = offsets(np.array([len(term.rows) for term in terms], dtype=np.int64))
    records["start"], records["stop"] = starts[:-1], starts[1:]
    records["first_cell"] = offsets(np.array([t.n_cells for t in terms], dtype=np.int64))[:-1]
    records["usual_cell"] = [term.usual_cell for term in terms]
    records["direction"] = [term.direction for term in terms]
    if terms:
        records["n_cells"] = [[1, *(axis.n_cells for axis in term.axes)][-2:] for term in terms]
        records["n_ordered"] = [[0, *(axis.n_ordered for axis in term.axes)][-2:] for term in terms]
    return Entries(
        records,
        np.concatenate([nothing, *(term.rows for term in terms)]),
        np.concatenate([nothing, *(term.cells for term in terms)]),
    )
