"""A table's columns, sorted once for every tree that is grown on them."""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.basics.bounds import MOST_ROWS
from cartserve.compiled.threads import available_threads, on_threads
from cartserve.errors import BadInput, OverLimit
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector, new_sort_space
from cartserve.training.sorting.kernels.hashing import add_feature_hashes, hash_labels
from cartserve.training.sorting.kernels.layout import COLUMN_INFO, LEFT_OUT, RANK_SHIFT, ROW_MASK
from cartserve.training.sorting.kernels.sorting import (
    NeighbourSpace,
    copy_columns,
    find_neighbours,
    select_compact_rows,
    select_rows,
    sort_columns,
)
from cartserve.training.sorting.ranks import NO_RANKS, ranks_if_quicker

_CELLS_PER_THREAD = 30_000
_MOST_CELLS_FOR_ONE_PASS_ALONE = 300_000
_SORT_SPACE_BYTES_PER_ROW = 26


CUT_SHARES = np.array([2, 10, 20, 30, 40, 50, 60, 70, 80, 90, 98]) / 100


class Cuts(NamedTuple):
    """Where to cut each column into coarse bins. Shape (n_features, len(CUT_SHARES))."""

    n_below: Ints
    n_equal: Ints
    """How many of those rows have the very value `below`."""
    below: Floats
    above: Floats
    """The values on each side of the cut."""


class SortedColumns:
    """They know nothing of targets or weights, so trees with any of those can share them.

    `features` has the shape (n_rows, n_features), with NaN for missing and categories coded from
    0. `tie_ranks` orders the columns for ties; by default they keep their order.
    """

    def __init__(
        self,
        features: Floats,
        is_category: Flags,
        tie_ranks: Ints | None = None,
        threads: int | None = None,
    ) -> None:
        self.n_rows, self.n_features = features.shape
        if self.n_rows > MOST_ROWS:
            raise OverLimit(f"A tree takes up to {MOST_ROWS:,} rows.")
        self.features, self.matrix = features, as_matrix(features)
        self.info = np.zeros(self.n_features, dtype=COLUMN_INFO)
        """What the sort finds is filled in by the first call that needs the sort."""
        self.info["is_category"] = is_category
        self.info["tie_rank"] = np.arange(self.n_features) if tie_ranks is None else tie_ranks
        self.most_threads = threads or available_threads()
        worthwhile_threads = max(1, features.size // _CELLS_PER_THREAD)
        self.threads = threads or min(self.most_threads, worthwhile_threads)
        """How many threads work on one tree."""
        self.cuts: Cuts
        """There once the columns are sorted."""
        self._shared: Ints | None = None
        self._unordered: Ints | None = None
        self._compact: Ints | None = None
        self.kept_ranks = NO_RANKS
        """Where there are any, trees take no entries, and sort each node's columns anew."""

    @property
    def is_input(self) -> Flags:
        """For each column, whether it is the table's own, rather than a part of a date."""
        return ~np.array(self.info["is_date_part"], dtype=np.bool_)

    @property
    def most_levels(self) -> int:
        """One more than the highest code of any category."""
        highest_codes = self.info["high"][self.info["is_category"]]
        return 1 + int(np.fmax.reduce(highest_codes, initial=-1))

    def entries_for_tree(self, classes: Ints, rows: Ints | None, threads: int) -> Ints:
        """The entries of these rows, or of all, for a tree to reorder.

        `classes` has the shape (n_rows,), and the result (n_features, len(rows)).
        """
        if len(self.kept_ranks.by_row):
            return np.empty((self.n_features, 0), dtype=np.int64)
        if rows is None and self._shared is None:
            # A lone tree takes the sort itself, which spares it a copy as large as the table.
            self._unordered = self._sort(classes)
            return self._unordered
        selected = classes
        if rows is not None:
            selected = np.full(self.n_rows, LEFT_OUT, dtype=classes.dtype)
            selected[rows] = classes[rows]
        n_samples = self.n_rows if rows is None else len(rows)
        entries = np.empty((self.n_features, n_samples), dtype=np.int64)
        if self._compact is not None:
            select_compact_rows(self._compact, self.info, selected, entries)
            return entries
        shared = self._shared_entries()
        on_threads(lambda thread: select_rows(shared, selected, entries, thread, threads), threads)
        return entries

    def row_hashes(self, targets: Floats, weights: Floats | None) -> Ints:
        hashes = np.empty(self.n_rows, dtype=np.int64)
        hash_labels(as_vector(targets), as_vector(weights), int(self.is_input.sum()) + 1, hashes)
        return hashes + self.profile_hashes(self.is_input)

    def profile_hashes(self, compared: Flags) -> Ints:
        """Equal for rows that are equal in these columns."""
        hashes = np.zeros(self.n_rows, dtype=np.int64)
        add_feature_hashes(self._shared_entries(), self.info, compared, hashes)
        return hashes

    def has_repeats(self) -> Flags:
        """For each column, whether some value is in it twice."""
        self._shared_entries()
        repeats: Flags = self.info["n_distinct"] + self.info["n_missing"] < self.n_rows
        return repeats

    def in_tie_order(self, chosen: Flags) -> list[int]:
        """These columns, in an order that does not depend on the table's."""
        return [index for index in self.info["tie_rank"].argsort().tolist() if chosen[index]]

    def prepare_for_forest(self, n_drawn: int) -> None:
        """Put the sort in the form that suits many trees, whose nodes each draw so many columns."""
        self.kept_ranks = ranks_if_quicker(self._shared_entries(), self.info, n_drawn, self.threads)
        if self.kept_ranks is NO_RANKS:
            self.compact()
        self.release()

    def compact(self) -> None:
        """Halve the sort's memory, for many trees that each copy it on a thread of their own."""
        self._compact = np.empty((self.n_features, self.n_rows), dtype=np.int32)
        for own, entries in zip(self._compact, self._shared_entries(), strict=True):
            own[:] = entries & ROW_MASK
            own ^= -(np.diff(entries >> RANK_SHIFT, prepend=-1) > 0).astype(np.int32)
        self.release()

    def release(self) -> None:
        """Give back the sort's memory. A later call that needs the sort makes it again."""
        self._shared = self._unordered = None

    def in_order(self, feature: int) -> Ints:
        """One column's entries."""
        entries: Ints = self._shared_entries()[feature]
        return entries

    def ranks(self, feature: int) -> Ints:
        """Each row's rank among the column's distinct values. Missing ranks last."""
        entries, ranks = self._shared_entries()[feature], np.empty(self.n_rows, dtype=np.int64)
        ranks[entries & ROW_MASK] = np.minimum(
            entries >> RANK_SHIFT, self.info["n_distinct"][feature]
        )
        return ranks

    def neighbours(self, features: Ints, thresholds: Floats) -> tuple[Floats, Floats]:
        """For each threshold, its feature's nearest value at or below it, and nearest above."""
        entries = self._shared_entries() if self._unordered is None else self._unordered
        below, above = np.empty(len(thresholds)), np.empty(len(thresholds))
        threads = self._threads_for_one_pass

        def find(thread: int) -> None:
            space = NeighbourSpace(
                row_of_rank=np.empty(self.n_rows + 1, dtype=np.int32),
                splits=np.empty(len(thresholds) + 1, dtype=np.int32),
                thresholds=np.empty(len(thresholds) + 1),
                ranks=np.empty(len(thresholds) + 1, dtype=np.int32),
            )
            table = (entries, self.info, self.matrix)
            find_neighbours(*table, features, thresholds, below, above, space, thread, threads)

        on_threads(find, threads)
        return below, above

    @property
    def _threads_for_one_pass(self) -> int:
        return self.threads if self.features.size > _MOST_CELLS_FOR_ONE_PASS_ALONE else 1

    def _shared_entries(self) -> Ints:
        if self._shared is None:
            self._unordered = None
            self._shared = self._sort(np.zeros(self.n_rows, dtype=np.int16))
        return self._shared

    def _sort(self, classes: Ints) -> Ints:
        entries = np.empty((self.n_features, self.n_rows), dtype=np.int64)
        values, copiers = entries.view(np.float64), self._threads_for_one_pass

        def copy_rows(thread: int) -> None:
            start, stop = (self.n_rows * edge // copiers for edge in (thread, thread + 1))
            copy_columns(self.matrix, values, start, stop)

        # All threads' sort space together stays under half the size of the table.
        spare_bytes_per_row = self.n_features * values.itemsize // 2
        sorters = min(self.threads, max(2, spare_bytes_per_row // _SORT_SPACE_BYTES_PER_ROW))

        def sort(thread: int) -> None:
            sort_columns(entries, classes, self.info, thread, sorters, new_sort_space(self.n_rows))

        on_threads(copy_rows, copiers)
        on_threads(sort, sorters)
        infinite = np.isinf(self.info["low"]) | np.isinf(self.info["high"])
        if infinite.any():
            raise BadInput(f"Column {infinite.argmax()} holds an infinite value.")
        self.cuts = self._find_cuts(entries)
        return entries

    def _find_cuts(self, entries: Ints) -> Cuts:
        n_present, columns = (
            self.n_rows - self.info["n_missing"],
            np.arange(self.n_features)[:, None],
        )
        lasts = (n_present[:, None] * CUT_SHARES).astype(np.int64)
        ends = entries[columns, lasts] | ((1 << RANK_SHIFT) - 1)
        # A cut lies at the end of a rank, which starts where the rank before it ends.
        both_ends = np.stack([ends, ends - (1 << RANK_SHIFT)], axis=1)
        n_below, n_before = np.stack(
            [own.searchsorted(end, "right") for own, end in zip(entries, both_ends, strict=True)], 1
        )
        firsts = np.minimum(n_below, self.n_rows - 1)
        below, above = (
            self.features[entries[columns, at] & ROW_MASK, columns] for at in (lasts, firsts)
        )
        return Cuts(n_below, n_below - n_before, below, above)
