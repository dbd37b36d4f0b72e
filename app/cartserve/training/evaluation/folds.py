"""Folds that depend on what rows hold, never on their order.

Rows of one group stay on one side of every fold. With times, the held-out rows are later ones.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints, take_runs
from cartserve.reports.score import SplitKind
from cartserve.training.sorting.training_rows import TrainingRows

N_FOLDS = 5
LARGE_TABLE = 50_000
"""From this many rows on, fewer folds and candidates are enough."""
FEWEST_ROWS_TO_HOLD_OUT = 10
_SMALL_TABLE, _REPEATS_WHEN_SMALL = 3_000, 3
"""One deal of few rows chooses a size by luck, so the folds are dealt several times."""
_ENOUGH_HELD_OUT_ROWS = 60_000
"""More folds than hold out so many rows would not change the choice."""
_SCORING_WINDOWS = [0.75, 0.75**2, 0.75**3]
"""The latest quarter of the rows, the latest quarter of those before it, and so on.

A score holds out each after learning from all rows before it. One alone could be a calm one.
"""
_PROBING_FOLDS = 3
"""They learn from about as many rows as the scoring windows do, so the two can be compared."""
_CHOOSING_WINDOWS = [1 - 0.05 * back for back in range(1, 9)]
"""The latest twentieths of the rows. Each is held out after learning from all rows before it.

A few long windows would let one change of season decide the tree's size.
"""
_MOST_LOST_TO_GROUPS = 0.2


class Fold(NamedTuple):
    train: Ints
    test: Ints

    def training_weights(self, weights: Floats) -> Floats:
        """Give each row its own weight if it is learned from, and else 0."""
        own = np.zeros(len(weights))
        # A fold can be left with no weight. Its rows then count alike.
        own[self.train] = weights[self.train] if weights[self.train].any() else 1
        return own


@dataclass(frozen=True, eq=False)
class FoldMaker:
    """`groups` and `times` have the shape (n_rows,). Groups are coded from 0, and no time is NaN.

    Its methods take `all_rows`, or the training side of one of their own folds.
    """

    data: TrainingRows
    groups: Ints | None = None
    times: Floats | None = None

    @property
    def kind(self) -> SplitKind:
        if self.times is not None:
            return "time"
        return "random" if self.groups is None else "group"

    @cached_property
    def all_rows(self) -> Ints:
        """In an order that looks random, with the rows of a group side by side."""
        hashes = self.data.row_hashes
        if self.groups is None:
            rows = np.argsort(hashes)
        else:
            # By its lowest hash, a group of copies lies where its one row would.
            lowest = np.full(self.groups.max() + 1, hashes.max())
            np.minimum.at(lowest, self.groups, hashes)
            rows = np.lexsort((hashes, self.groups, lowest[self.groups]))
        # Equal rows lie together in hash order, and must not all land in one fold.
        return self._shuffled(rows, seed=0)

    def count_independent(self, rows: Ints) -> int:
        return len(rows) if self.groups is None else len(self._group_starts(rows)) - 1

    def scoring_folds(self) -> list[Fold]:
        rows = self.all_rows
        most = 1 if len(rows) >= LARGE_TABLE else N_FOLDS
        return self._later(rows, _SCORING_WINDOWS) or self._dealt(rows, N_FOLDS)[:most]

    def window_of(self, times: Floats) -> Ints:
        """Number the windows of the scoring folds that these times fall in."""
        opens = sorted(start for start, _ in self._spans(self.all_rows, _SCORING_WINDOWS))
        return np.searchsorted(opens, times, side="right")

    def folds_beside_scoring(self) -> list[Fold]:
        """Where the score has only one fold, give another, which holds out other rows."""
        rows = self.all_rows
        has_one_fold = len(rows) >= LARGE_TABLE and self.times is None
        return self._dealt(rows, N_FOLDS)[1:2] if has_one_fold else []

    def probing_folds(self, rows: Ints) -> list[Fold]:
        """A few folds of these rows, for a quick look at how hard this way of holding out is."""
        if self.times is not None:
            return self._later(rows, _SCORING_WINDOWS)
        return self._dealt(rows, _PROBING_FOLDS)

    def choosing_folds(self, rows: Ints, thorough: bool) -> list[Fold]:
        """Small tables need more folds for a steady choice, and large ones fewer."""
        enough = ceil(_ENOUGH_HELD_OUT_ROWS * N_FOLDS / len(rows))
        if forward := self._later(rows, _CHOOSING_WINDOWS[: 2 * enough]):
            return forward
        is_small = self.count_independent(rows) < _SMALL_TABLE
        repeats = _REPEATS_WHEN_SMALL if thorough and is_small and enough >= N_FOLDS else 1
        return [
            fold
            for seed in range(1, repeats + 1)
            for fold in self._dealt(self._shuffled(rows, seed), N_FOLDS)[:enough]
        ]

    def holdout(self, rows: Ints, n_parts: int) -> Fold:
        """One part in `n_parts` is held out."""
        latest = self._later(rows, [1 - 1 / n_parts])
        return (latest or self._dealt(self._shuffled(rows, seed=1), n_parts))[0]

    def _group_starts(self, rows: Ints) -> Ints:
        """Where each group starts among the rows, and then their number."""
        if self.groups is None:
            return np.arange(len(rows) + 1)
        return np.flatnonzero(np.diff(self.groups[rows], prepend=-1, append=-1))

    def _shuffled(self, rows: Ints, seed: int) -> Ints:
        order = np.random.RandomState(seed).permutation(self.count_independent(rows))
        if self.groups is None:
            return rows[order]
        return rows[take_runs(self._group_starts(rows), order)[1]]

    def _deal(self, rows: Ints, n_folds: int) -> Ints:
        """Each row's fold. Groups are dealt like cards, in order of their first row's target."""
        starts = self._group_starts(rows)
        if len(starts) == 2:  # One group cannot be parted, so its rows must be.
            starts = np.arange(len(rows) + 1)
        n_groups = len(starts) - 1
        n_folds = min(n_folds, n_groups)
        order = self.data.targets.values[rows[starts[:-1]]].argsort(kind="stable")
        fold_of_group = np.empty(n_groups, dtype=np.int64)
        # Starting mid-way keeps the lowest and the highest targets from always sharing fold 0.
        fold_of_group[order] = (np.arange(n_groups) + n_folds // 2) % n_folds
        return fold_of_group.repeat(np.diff(starts))

    def _dealt(self, rows: Ints, n_folds: int) -> list[Fold]:
        fold_of_row = self._deal(rows, n_folds)
        return [
            Fold(train=rows[fold_of_row != fold], test=rows[fold_of_row == fold])
            for fold in range(fold_of_row.max() + 1)
        ]

    def _later(self, rows: Ints, starts: list[float]) -> list[Fold]:
        """Folds for windows of time, latest first. There are none without two times.

        Each window opens after one of the `starts`, a share of the rows, and ends at the next.
        """
        if self.times is None:
            return []
        times, folds = self.times[rows], []
        for start, end in self._spans(rows, starts):
            is_earlier = times < start
            folds += self._with_groups_apart(rows, is_earlier, ~is_earlier & (times < end))
        return folds

    def _spans(self, rows: Ints, starts: list[float]) -> list[tuple[float, float]]:
        """The first time of each window, and the first time after it."""
        assert self.times is not None
        distinct, counts = np.unique(self.times[rows], return_counts=True)
        if len(distinct) == 1:
            return []
        # A cut lies just before one of these times, so equal times stay together.
        cuts, share_before = distinct[1:], counts.cumsum()[:-1] / len(rows)
        spans, end = [], np.inf
        for opens in starts:
            start = cuts[np.abs(share_before - opens).argmin()]
            if start < end:
                spans.append((start, end))
                end = start
        return spans

    def _with_groups_apart(self, rows: Ints, is_earlier: Flags, is_held: Flags) -> list[Fold]:
        """The earlier rows of a held-out group are not learned from."""
        if self.groups is None:
            return [Fold(train=rows[is_earlier], test=rows[is_held])]
        groups = self.groups[rows]

        def fold_without_groups_of(is_test: Flags) -> Fold:
            is_train = is_earlier & ~np.isin(groups, groups[is_test])
            return Fold(train=rows[is_train], test=rows[is_test])

        whole = fold_without_groups_of(is_held)
        if len(whole.train) >= (1 - _MOST_LOST_TO_GROUPS) * is_earlier.sum():
            return [whole]
        # Most groups run through all of time, so they take turns to be held out.
        fold_of_row = self._deal(rows, N_FOLDS)
        folds = (fold_without_groups_of(is_held & (fold_of_row == k)) for k in range(N_FOLDS))
        return [fold for fold in folds if len(fold.train) and len(fold.test)]
