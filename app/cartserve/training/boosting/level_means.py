"""Rank the levels of a large category by their mean target, in a way that cannot flatter them.

A node that orders many levels by its own gradients fits their noise. Here a training row is ranked
by the other rows of its level, while a split still comes out as a set of levels.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Bytes, Floats, Ints
from cartserve.training.boosting.binning import BinnedTable, Levels
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.sorting.binning import BinnedColumn
from cartserve.training.sorting.kernels.layout import OTHER_LEVELS
from cartserve.training.sorting.training_rows import TrainingRows

_MANY_LEVELS, _N_RANKS = 30, 63
_N_PARTS = 10
"""A row's level is judged by the rows of all other parts."""
_PRIOR_ROWS = 5
"""A level's mean is taken as if it also had so many rows at the mean of all."""
_MOST_CLASSES = 10


def ranked_features(data: TrainingRows) -> list[int]:
    """Those that `level_means` applies to. It shows even levels that are hidden behind words."""
    is_ranked = data.columns.info["is_category"] & (data.columns.count_distinct() > _MANY_LEVELS)
    return list(np.flatnonzero(is_ranked).tolist())


@dataclass(frozen=True, eq=False)
class RankedTable:
    """Each large category has a column of ranks for each output, and one for how common it is.

    They are blank until some rows are chosen to learn from. Arrays go by the fold maker's order.
    """

    blank: BinnedTable
    codes: dict[int, Ints]
    """By feature, with -1 for a gap."""
    outputs: list[Floats]
    """The target, or flags of the commonest classes."""
    parts: Ints
    """Rows that belong together are in one part."""

    @classmethod
    def of(cls, made: list[list[BinnedColumn]], fold_maker: FoldMaker) -> Self:
        """`made` has each feature's usual columns."""
        data, order, groups = fold_maker.data, fold_maker.all_rows, fold_maker.groups
        codes = {
            feature: np.nan_to_num(data.columns.features[:, feature], nan=-1).astype(int)[order]
            for feature in ranked_features(data)
        }
        outputs, columns = list(data.targets.outputs(_MOST_CLASSES)[order].T), []
        for own in made:
            blank = BinnedColumn(
                own[0].feature, own[0].bins, np.zeros(_N_RANKS + 1), is_ranked=True
            )
            columns += [blank] * (len(outputs) + 1) if blank.feature in codes else own
        units = np.arange(len(order))
        if groups is not None:
            units = np.cumsum(np.diff(groups[order], prepend=-1) != 0)
        return cls(BinnedTable.of(columns, data.columns, order), codes, outputs, units % _N_PARTS)

    def learned_from(self, weights: Floats) -> BinnedTable:
        """Fill in the ranks, by the rows that have a weight."""
        bins, levels = self.blank.bins, dict(self.blank.levels)
        by_row, by_column, columns = bins.by_row.copy(), bins.by_column.copy(), bins.columns
        for feature, codes in self.codes.items():
            own = np.flatnonzero(columns["feature"] == feature).tolist()
            for index, values in zip(own, [*self.outputs, None], strict=True):
                ranking = _rank_levels(codes, values, weights, self.parts)
                slot = columns["slot"][index]
                by_row[:, slot] = by_column[slot] = ranking.by_row
                levels[index] = Levels(np.arange(len(ranking.by_level)), ranking.by_level)
        bins = bins._replace(by_row=by_row, by_column=by_column)
        return replace(self.blank, bins=bins, levels=levels)


class _Ranking(NamedTuple):
    """Ranks count from 1. A level that was not met has `OTHER_LEVELS`, and a gap comes last."""

    by_row: Bytes
    by_level: Bytes


def _rank_levels(codes: Ints, values: Floats | None, weights: Floats, parts: Ints) -> _Ranking:
    """By the mean of the rows' `values`, or without those by how common a level is.

    A gap has the code -1. Rows of no weight are ranked as new rows will be.
    """
    cells, n_levels = (codes + 1) * _N_PARTS + parts, int(codes.max()) + 1

    def totals(by_row: Floats) -> tuple[Floats, Floats]:
        """Of each level, and of each level without each part."""
        by_part = np.bincount(cells, by_row, (n_levels + 1) * _N_PARTS).reshape(-1, _N_PARTS)[1:]
        return by_part.sum(axis=1), by_part @ (1 - np.eye(_N_PARTS))

    sizes, other_sizes = totals(weights)
    if values is None:
        keys, other_keys = sizes, other_sizes * _N_PARTS / (_N_PARTS - 1)
    else:
        prior = _PRIOR_ROWS * weights[weights > 0].mean()
        sums, other_sums = totals(weights * (values - np.average(values, weights=weights)))
        keys, other_keys = sums / (sizes + prior), other_sums / (other_sizes + prior)
    edges = _edges_between(keys[sizes > 0], sizes[sizes > 0])
    by_level, by_others = (
        np.where(own_sizes > 0, 1 + edges.searchsorted(own_keys), OTHER_LEVELS).astype(np.uint8)
        for own_keys, own_sizes in ((keys, sizes), (other_keys, other_sizes))
    )
    by_row = np.where(weights > 0, by_others[codes, parts], by_level[codes])
    return _Ranking(np.where(codes < 0, _N_RANKS + 1, by_row).astype(np.uint8), by_level)


def _edges_between(keys: Floats, sizes: Floats) -> Floats:
    """They part the rows about evenly, and leave no rank without a level."""
    distinct, places = np.unique(keys, return_inverse=True)
    if len(distinct) < 2:
        return distinct[:0]
    passed = np.bincount(places, sizes).cumsum()
    lasts = passed.searchsorted(passed[-1] * np.arange(1, _N_RANKS) / _N_RANKS)
    lasts = np.unique(lasts.clip(max=len(distinct) - 2))
    edges: Floats = distinct[lasts] / 2 + distinct[lasts + 1] / 2
    return edges
