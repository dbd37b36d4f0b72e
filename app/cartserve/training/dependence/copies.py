"""Tell rows that were copied from rows that are equal by nature, by whether chance explains them.

A *profile* is what a row holds in its features. Rows are *equal* if their targets agree too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_FEWEST_COPIES, _FEWEST_COPIED_ROWS = 10, 3
_REPEATED_BEYOND_CHANCE = 0.05
_DEVIATIONS = 2.5
_EQUAL_PER_DISAGREEING = 3
_SOME = 0.3
_ROUNDING = 1e-9
_FEWEST_ROWS_FOR_A_PATTERN = 30
_REPEATS_OF_A_LOOK_UP = 20
_COMMON_PROFILE = 3
"""A profile that chance would give this many rows is not held out whole."""
_OVERSAMPLED = 1.3
_SMALL_COUNT = 10
_MOST_EQUAL_ROWS_IN_A_COUNT_TABLE = 5
_LARGEST_JOINED_GROUP = 0.2


@dataclass(frozen=True, eq=False)
class Copies:
    groups: Ints
    """Shape (n_rows,): the rows of a group are copies of each other."""
    class_weights: Floats | None
    """Shape (n_classes,): what undoes the copying, if it fell on some classes more than others."""

    @property
    def n_copies(self) -> int:
        return len(self.groups) - int(self.groups.max()) - 1


class Repeats:
    """The table's distinct rows, and how often each comes. A row may come `counts` times."""

    def __init__(self, columns: SortedColumns, targets: Targets, counts: Floats | None = None):
        self._columns, self._targets = columns, targets
        # Where a column has no value twice, as an identifier has none, copies may differ in it.
        self._compared = (columns.has_repeats() | (counts is not None)) & columns.is_input
        profile_hashes = columns.profile_hashes(self._compared)
        self._row_of_profile, self._profile_of_row = _distinct(profile_hashes)
        target_codes = _distinct(targets.values + 0.0)[1]
        first_rows, self._distinct_of_row = _distinct(
            self._profile_of_row * len(target_codes) + target_codes
        )
        self._profile = self._profile_of_row[first_rows]
        self._target = target_codes[first_rows]
        self._class = targets.classes[first_rows]
        self._sizes = np.bincount(self._distinct_of_row, counts).astype(np.int64)

    def find_copies(self) -> Copies | None:
        sizes = self._sizes
        if not self._compared.any() or sizes.sum() - len(sizes) < _FEWEST_COPIES:
            return None
        if np.median(sizes) > _REPEATS_OF_A_LOOK_UP and self._times_written == 1:
            return None  # A few cases come again and again, and will in new rows too.
        if self._is_beyond_chance(sizes // self._times_written):
            return Copies(self._groups_by_profile(), self._undo_oversampling())
        if self._times_written > 1:
            return Copies(self._groups_of(self._times_written), class_weights=None)
        return None

    def is_frequency_table(self) -> bool:
        """Whether the `counts` say how many independent rows were equal by nature."""
        sizes, n_rows = self._sizes, len(self._distinct_of_row)
        if self._is_beyond_chance(sizes) or self._times_written > 1:
            return False
        if sizes.min() < _SMALL_COUNT:
            return n_rows < _MOST_EQUAL_ROWS_IN_A_COUNT_TABLE * len(sizes)
        # Large weights may be a survey's. Counts that large would fill most of the grid, once.
        grid = np.prod(
            self._columns.info["n_distinct"][self._compared].clip(min=1), dtype=np.float64
        )
        return bool(n_rows == len(sizes) and 2 * len(self._row_of_profile) >= grid)

    @cached_property
    def _matches(self) -> Floats:
        """For each profile: how many of the profiles would equal it, were the columns independent.

        Copying changes no profile, so this tells the rare ones whether or not there are copies.
        """
        return self._expected_count(np.ones(len(self._row_of_profile)))

    def _expected_count(self, profile_sizes: Floats) -> Floats:
        """Of each profile, in as many rows with the same shares of each value in each column."""
        total, log_shares = profile_sizes.sum(), np.zeros(len(profile_sizes))
        for feature in self._columns.in_tie_order(self._compared):
            ranks = self._columns.ranks(feature)[self._row_of_profile]
            log_shares += np.log(np.bincount(ranks, profile_sizes)[ranks] / total)
        expected: Floats = total * np.exp(log_shares)
        return expected

    @cached_property
    def _times_written(self) -> int:
        """Above 1 if the whole table was written out that many times."""
        times = int(np.gcd.reduce(self._sizes))
        if times == 1 or len(self._sizes) < _FEWEST_ROWS_FOR_A_PATTERN:
            return 1
        # So is a full grid with one target for each cell, but new rows would be on that grid too.
        n_profiles = len(self._row_of_profile)
        info = self._columns.info[self._compared]
        is_measured = (
            ~info["is_category"] & ~info["is_whole"] & (info["n_distinct"] == n_profiles)
        ).any()
        is_noisy = len(self._sizes) > n_profiles
        is_sparse = np.median(self._matches) < _SOME
        return times if is_measured or is_noisy or is_sparse else 1

    @cached_property
    def _rare_rows_by_class(self) -> dict[int, Ints]:
        """The half of each class's distinct rows whose profiles are least likely."""
        matches, rare = self._matches[self._profile], {}
        for label in np.unique(self._class).tolist():
            members = np.flatnonzero(self._class == label)
            rare[label] = members[matches[members] <= np.median(matches[members]) * (1 + _ROUNDING)]
        return rare

    def _is_beyond_chance(self, sizes: Ints) -> bool:
        """By nature, the common profiles repeat. Copying repeats the rare ones as well."""
        expected = self._expected_count(np.bincount(self._profile, sizes).astype(float))[
            self._profile
        ]
        repeats_by_chance = _chance_of_a_repeat(expected)
        disagrees = np.bincount(self._profile)[self._profile] > 1
        target_shares = np.bincount(self._target)[self._target] / len(sizes)
        for rare in self._rare_rows_by_class.values():
            is_repeated = sizes[rare] > 1
            if is_repeated.sum() < _FEWEST_COPIED_ROWS or (sizes[rare] - 1).sum() < _FEWEST_COPIES:
                continue
            # Columns that depend on each other make more rows alike than chance does. That shows
            # in rows with one profile and different targets, which copying never makes.
            disagreeing, matching = (
                disagrees[rare].mean(),
                self._matches[self._profile[rare]].mean(),
            )
            by_dependence = _EQUAL_PER_DISAGREEING * max(0, disagreeing - matching)
            by_nature = repeats_by_chance[rare].mean() + by_dependence
            if self._targets.is_regression and disagreeing > _SOME * min(matching, 1):
                # The target is noisy, so a repeat would need its number to be equal by luck too.
                by_nature *= min(1.0, target_shares[rare].mean() / _SOME)
                # Among the many rows of a common profile, that luck comes often.
                by_luck = _chance_of_a_repeat(expected[rare] * target_shares[rare])
                by_nature = max(
                    by_nature, by_luck[target_shares[rare] * len(sizes) > 1].sum() / len(rare)
                )
            luck = _DEVIATIONS * np.sqrt(by_nature * max(0, 1 - by_nature) / len(rare))
            if is_repeated.mean() > by_nature + luck + _REPEATED_BEYOND_CHANCE:
                return True
        return False

    def _groups_by_profile(self) -> Ints:
        is_common = self._matches[self._profile_of_row] >= _COMMON_PROFILE
        apart = len(self._row_of_profile) + self._groups_of(self._times_written)
        return _distinct(np.where(is_common, apart, self._profile_of_row))[1]

    def _groups_of(self, size: int) -> Ints:
        """Equal rows, `size` at a time."""
        groups = np.empty(len(self._distinct_of_row), dtype=np.int64)
        groups[self._distinct_of_row.argsort(kind="stable")] = np.arange(len(groups)) // size
        return groups

    def _undo_oversampling(self) -> Floats | None:
        # Rows that differ in a measurement are alike, but are no copies.
        unique = ~self._compared & self._columns.is_input
        if self._targets.is_regression or not self._columns.info["is_whole"][unique].all():
            return None
        # Among rare rows, since one class may well have more of the common ones.
        times = np.full(self._targets.n_classes, np.nan)
        for label, rare in self._rare_rows_by_class.items():
            times[label] = self._sizes[rare].mean()
        times /= np.nanmin(times)
        is_oversampled = times >= _OVERSAMPLED
        return np.where(is_oversampled, 1 / times, 1.0) if is_oversampled.any() else None


def _chance_of_a_repeat(expected: Floats) -> Floats:
    """That a row which is there at all is there again, for a Poisson count of this mean."""
    mean = expected.clip(_ROUNDING, -np.log(_ROUNDING))
    chance: Floats = 1 - mean / np.expm1(mean)
    return chance


def joined_groups(groups: Ints, copies: Ints) -> Ints:
    """Groups that share a copy become one, unless that chains much of the table together."""
    joined = groups
    while True:
        before = joined
        for members in (copies, groups):
            lowest = np.full(members.max() + 1, len(joined))
            np.minimum.at(lowest, members, joined)
            joined = lowest[members]
        sizes = np.bincount(joined)
        if sizes.max() > _LARGEST_JOINED_GROUP * len(groups):
            return groups
        if (joined == before).all():
            return _distinct(joined)[1]


def _distinct(values: np.ndarray) -> tuple[Ints, Ints]:
    """A row that holds each distinct value, and each row's index among those values."""
    _, first_rows, indexes = np.unique(values, return_index=True, return_inverse=True)
    return first_rows, indexes
