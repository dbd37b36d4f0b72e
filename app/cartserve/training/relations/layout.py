"""How the values of one column lie in the table, and whether that is the layout of a panel.

Whoever collects a panel or a series follows a plan, which shows in the table. A value that is
scattered in uneven numbers, such as a product or a town, follows none, and will come again.
"""

from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.evaluation.folds import FoldMaker

FEWEST_VALUES = 10
"""Fewer are more likely the levels of a factor, and a score on new ones says next to nothing."""
_EVEN = 0.1
"""Counts that are drawn at random vary as much as their mean. Planned ones vary this share."""
_MOST_RUNS_OF_A_VALUE = 2
_SAMPLE_ROWS, _SAMPLE_ROWS_OF_A_VALUE, _MOST_COMPARED_COLUMNS = 600, 60, 40
"""They keep a look at the other columns well below the time of training."""
_FEWEST_EXPECTED_PAIRS = 10
"""Where chance would make fewer pairs equal, or fewer differ, it says nothing that none do."""
_RARE, _NEARLY_ALL = 0.1, 0.98
"""Shares that leave room for a few rows which were entered twice, or mistyped."""
_DEVIATIONS = 4
"""So far that luck would hardly take any of the compared columns there."""


class _EqualPairs(NamedTuple):
    """Of the pairs of rows that share a value, how many are equal in each other column."""

    n_pairs: int
    seen: Floats
    by_chance: Floats


class Layout:
    """`codes` number the values of the column at `index` from 0, and are -1 where it is missing."""

    def __init__(self, codes: Ints, index: int, fold_maker: FoldMaker) -> None:
        self.codes, self._index, self._fold_maker = codes, index, fold_maker
        self.counts = np.bincount(codes[codes >= 0])
        self.n_values = len(self.counts)

    @property
    def is_planned(self) -> bool:
        """Whether the counts show a panel, in whatever order the rows are."""
        if self.n_values < FEWEST_VALUES:
            return self.has_even_counts and self.has_occasions
        return self.has_even_counts or self.has_occasions

    @property
    def is_listed_in_turn(self) -> bool:
        """Whether each value has a run of rows, and the runs are of like length.

        A table that was sorted by a town has runs too, but a few long ones among many short ones.
        """
        if self.counts.std() >= self.counts.mean() or not comes_in_runs(self.codes):
            return False
        return self.n_values >= FEWEST_VALUES or self.has_occasions or self._is_crossed

    @property
    def has_even_counts(self) -> bool:
        return bool(self.counts.var() <= _EVEN * self.counts.mean())

    @property
    def has_few_rows_each(self) -> bool:
        """Whether there are far more values than rows of a value, so that new ones will come."""
        return self.n_values >= 2 * sqrt(self.counts.sum())

    @property
    def has_occasions(self) -> bool:
        """Whether some column hardly ever repeats within a value, as a year or a visit does not."""
        _, seen, by_chance = self._equal_pairs
        return bool(((by_chance >= _FEWEST_EXPECTED_PAIRS) & (seen <= _RARE * by_chance)).any())

    @property
    def fixes_others(self) -> bool:
        """Whether several columns that vary are constant within a value, as a person's sex is."""
        n_pairs, seen, by_chance = self._equal_pairs
        room = n_pairs - by_chance
        is_fixed = (room >= _FEWEST_EXPECTED_PAIRS) & (seen - by_chance >= _NEARLY_ALL * room)
        return bool(is_fixed.sum() > 1)

    def fixes(self, other: "Layout") -> bool:
        """Whether the other column is constant within each value of this one."""
        pairs = (self.codes * (other.n_values + 1) + other.codes + 1)[self.codes >= 0]
        return _NEARLY_ALL * len(np.unique(pairs)) <= self.n_values

    @property
    def _is_crossed(self) -> bool:
        """Whether some column is spread more evenly within a value than chance would spread it.

        So is a dose that each subject gets twice, though it is no occasion.
        """
        _, seen, by_chance = self._equal_pairs
        return bool((seen < by_chance - _DEVIATIONS * np.sqrt(by_chance)).any())

    @cached_property
    def _equal_pairs(self) -> _EqualPairs:
        columns, rows = self._fold_maker.data.columns, self._sample()
        is_compared = columns.is_input & columns.has_repeats()
        others = [each for each in columns.in_tie_order(is_compared) if each != self._index]
        others, codes = others[:_MOST_COMPARED_COLUMNS], self.codes[rows]
        n_within = _count_equal_pairs(codes)
        n_across = max(1, len(rows) * (len(rows) - 1) // 2 - n_within)
        within, across = np.zeros((2, len(others)))
        for place, other in enumerate(others):
            values = np.unique(columns.features[rows, other], return_inverse=True)[1]
            within[place] = _count_equal_pairs(codes * len(rows) + values)
            across[place] = _count_equal_pairs(values) - within[place]
        return _EqualPairs(n_within, within, across / n_across * n_within)

    def _sample(self) -> Ints:
        """Take values from all over the column, with some rows of each, whatever their order."""
        codes, shuffled = self.codes, self._fold_maker.all_rows
        step = max(1, int(self.counts.clip(max=_SAMPLE_ROWS_OF_A_VALUE).sum()) // _SAMPLE_ROWS)
        rows = shuffled[(codes[shuffled] >= 0) & (codes[shuffled] % step == 0)]
        rows = rows[codes[rows].argsort(kind="stable")]
        place_in_value = np.arange(len(rows)) - codes[rows].searchsorted(codes[rows])
        sample: Ints = rows[place_in_value < _SAMPLE_ROWS_OF_A_VALUE]
        return sample


def comes_in_runs(codes: Ints) -> bool:
    """Whether the rows of a value mostly follow each other."""
    present = codes[codes >= 0]
    n_values = np.count_nonzero(np.bincount(present))
    return bool(np.count_nonzero(np.diff(present)) < _MOST_RUNS_OF_A_VALUE * n_values)


def _count_equal_pairs(values: Ints) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())
