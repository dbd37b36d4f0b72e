"""Tell rows that were copied from rows that are equal by nature.

Rows are *equal* if they agree in the target and in the features. By nature, only common rows come
twice. Copying repeats the rare ones as well.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.training.sorting.kernels.layout import RANK_SHIFT, ROW_MASK
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_FEWEST_COPIES, _FEWEST_COPIED_ROWS = 10, 3
"""A few rows that were entered twice hardly move a score."""
_RARE = 0.3
"""A row is rare if independent columns would give its features to fewer other rows than this."""
_REPEATED_BEYOND_CHANCE = 0.05
"""This share of the rare rows must repeat, beside those that nature explains."""
_EQUAL_PER_DISAGREEING = 3
"""For each pair with equal features and different targets, so many may agree by nature."""
_FEWEST_ROWS_FOR_A_PATTERN = 30
"""The counts of fewer distinct rows can share a factor by chance."""
_REPEATS_OF_A_LOOK_UP = 20
_OVERSAMPLED, _NEARLY_EVEN = 1.3, 0.8
"""How much more a class was copied, and how close that came to drawing its rows at random."""
_SMALL_COUNT, _MOST_EQUAL_ROWS_IN_A_COUNT_TABLE = 10, 5
"""A table of counts has some small ones, and lists a row only once or a few times."""
_LARGEST_JOINED_GROUP = 0.2
"""As a share of the rows. A larger group would not fit into one fold."""
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Copies:
    groups: Ints
    """Shape (n_rows,): the rows of a group are copies of each other."""
    class_weights: Floats | None
    """Shape (n_classes,): what undoes the copying, if it fell on some classes more than others."""
    serial_columns: Ints
    """Those with no whole number twice, in which copies differ."""

    @property
    def n_copies(self) -> int:
        return len(self.groups) - int(self.groups.max()) - 1


class Repeats:
    """The table's distinct rows, and how often each comes. A row may come `counts` times."""

    def __init__(self, columns: SortedColumns, targets: Targets, counts: Floats | None = None):
        self._columns, self._targets = columns, targets
        # Copies may each have been given a number or a time of their own.
        self._is_serial = ~columns.has_repeats() & columns.info["is_whole"] & (counts is None)
        self._compared = columns.tells_rows_apart & ~self._is_serial
        profile_hashes = columns.profile_hashes(self._compared)
        self._row_of_profile, self._profile_of_row = _distinct(profile_hashes)
        target_codes = _distinct(targets.values + 0.0)[1]
        rows, self._distinct_of_row = _distinct(
            self._profile_of_row * len(target_codes) + target_codes
        )
        self._profile = self._profile_of_row[rows]
        self._class = targets.classes[rows]
        self._sizes = np.bincount(self._distinct_of_row, counts).astype(np.int64)

    def find_copies(self) -> Copies | None:
        sizes = self._sizes
        if not self._compared.any() or sizes.sum() - len(sizes) < _FEWEST_COPIES:
            return None
        if np.median(sizes) > _REPEATS_OF_A_LOOK_UP and self._times_written == 1:
            return None  # A few cases come again and again, and will in new rows too.
        serial = np.flatnonzero(self._is_serial & self._columns.is_input)
        if self._do_rare_rows_repeat(sizes // self._times_written):
            return Copies(self._distinct_of_row, self._undo_oversampling(), serial)
        if self._times_written > 1:
            return Copies(self._groups_of(self._times_written), None, serial)
        return None

    def is_frequency_table(self) -> bool:
        """Whether the `counts` say how many independent rows were equal by nature."""
        sizes, n_rows = self._sizes, len(self._distinct_of_row)
        if self._do_rare_rows_repeat(sizes) or self._times_written > 1:
            return False
        if sizes.min() < _SMALL_COUNT:
            return n_rows < _MOST_EQUAL_ROWS_IN_A_COUNT_TABLE * len(sizes)
        # Large weights may be a survey's. Counts that large would fill most of the grid, once.
        grid = np.prod(
            self._columns.info["n_distinct"][self._compared].clip(min=1), dtype=np.float64
        )
        return bool(n_rows == len(sizes) and 2 * len(self._row_of_profile) >= grid)

    @cached_property
    def _chance_matches(self) -> Floats:
        """For each distinct row: how many others would have its features, by the columns alone.

        Copying changes no distinct row, so this tells the rare ones with or without copies.
        """
        rows, columns = self._row_of_profile[self._profile], self._columns
        times_counted = np.bincount(rows, minlength=columns.n_rows)
        log_shares, of_usual_row = np.zeros(columns.n_rows), 0.0
        for feature in columns.in_tie_order(self._compared):
            (entries, stand_in), info = columns.in_order(feature), columns.info[feature]
            ranks, own_rows = (
                np.minimum(entries >> RANK_SHIFT, info["n_distinct"]),
                entries & ROW_MASK,
            )
            counts = np.bincount(ranks, times_counted[own_rows])
            if stand_in is not None:
                counts[ranks[stand_in]] += len(rows) - counts.sum()
            if not info["is_category"] and not info["is_whole"]:
                counts = counts - 1  # That a measurement came once does not make it likely again.
            by_rank = np.log(np.maximum(counts, _ROUNDING) / len(rows))
            usual = 0.0 if stand_in is None else by_rank[ranks[stand_in]]
            log_shares[own_rows] += (by_rank - usual).take(ranks)
            of_usual_row += usual
        log_shares = log_shares[rows] + of_usual_row
        matches: Floats = len(rows) * np.exp(log_shares)
        return matches

    @cached_property
    def _times_written(self) -> int:
        """Above 1 if the whole table was written out that many times."""
        times = int(np.gcd.reduce(self._sizes))
        if times == 1 or len(self._sizes) < _FEWEST_ROWS_FOR_A_PATTERN:
            return 1
        # So is a full grid with one target for each cell, but new rows would be on that grid too.
        is_noisy = len(self._sizes) > len(self._row_of_profile)
        return times if is_noisy or np.median(self._chance_matches) < _RARE else 1

    @cached_property
    def _rarer_half_by_class(self) -> dict[int, Ints]:
        """The half of each class's distinct rows whose features are least likely."""
        matches, halves = self._chance_matches, {}
        for label in np.unique(self._class).tolist():
            members = np.flatnonzero(self._class == label)
            middle = np.median(matches[members])
            halves[label] = members[matches[members] <= middle * (1 + _ROUNDING)]
        return halves

    def _do_rare_rows_repeat(self, sizes: Ints) -> bool:
        """In some class, and more often than chance and the columns' dependence explain."""
        if np.count_nonzero(sizes > 1) < _FEWEST_COPIED_ROWS:
            return False
        disagrees = np.bincount(self._profile)[self._profile] > 1
        for half in self._rarer_half_by_class.values():
            rare = half[self._chance_matches[half] < _RARE]
            is_repeated = sizes[rare] > 1
            if is_repeated.sum() < _FEWEST_COPIED_ROWS or (sizes[rare] - 1).sum() < _FEWEST_COPIES:
                continue
            # Columns that depend on each other make more rows alike than chance does. That shows
            # in rows with the same features and different targets, which copying never makes.
            by_dependence = _EQUAL_PER_DISAGREEING * disagrees[rare].mean()
            by_nature = self._chance_matches[rare].mean() + by_dependence
            if is_repeated.mean() > by_nature + _REPEATED_BEYOND_CHANCE:
                return True
        return False

    def _groups_of(self, size: int) -> Ints:
        """Equal rows, `size` at a time."""
        groups = np.empty(len(self._distinct_of_row), dtype=np.int64)
        groups[self._distinct_of_row.argsort(kind="stable")] = np.arange(len(groups)) // size
        return groups

    def _undo_oversampling(self) -> Floats | None:
        """A rare class is oversampled if its rows were copied alike, and another's were not."""
        if self._targets.is_regression:
            return None
        # Among rare rows, since one class may well have more of the common ones.
        times = np.full(self._targets.n_classes, np.nan)
        repeated = np.zeros_like(times)
        for label, rare in self._rarer_half_by_class.items():
            sizes = self._sizes[rare] // self._times_written
            times[label], repeated[label] = sizes.mean(), np.mean(sizes > 1)
        # Drawing copies at random repeats this share of the rows. Nature heaps them on a few.
        is_even = repeated >= _NEARLY_EVEN * -np.expm1(1 - times)
        n_distinct = np.bincount(self._class, minlength=len(times))
        times /= times[n_distinct.argmax()]
        is_oversampled = is_even & (times >= _OVERSAMPLED)
        return np.where(is_oversampled, 1 / times, 1.0) if is_oversampled.any() else None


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
    distinct, indexes = np.unique(values, return_inverse=True)
    rows = np.empty(len(distinct), dtype=np.int64)
    rows[indexes] = np.arange(len(values))  # Asking for the first would need a slow, stable sort.
    return rows, indexes
