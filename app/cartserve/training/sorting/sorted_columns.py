"""A table's columns, sorted once for every tree that is grown on them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cartserve.basics.arrays import Flags, Floats, Ints, offsets
from cartserve.basics.bounds import MOST_ROWS
from cartserve.basics.labels import name_key
from cartserve.basics.sparse import Matrix, SparseMatrix, dense, stable_order, take_columns
from cartserve.compiled.threads import available_threads, on_threads
from cartserve.errors import BadInput, OverLimit
from cartserve.model.schema import Feature
from cartserve.training.sorting.kernels.arguments import as_matrix, as_vector, new_sort_space
from cartserve.training.sorting.kernels.hashing import add_feature_hashes, hash_labels
from cartserve.training.sorting.kernels.layout import (
    COLUMN_INFO,
    LEFT_OUT,
    RANK_SHIFT,
    ROW_MASK,
    SPARSE,
    CellsByRow,
)
from cartserve.training.sorting.kernels.sorting import (
    copy_columns,
    find_cuts,
    find_neighbours,
    select_compact_rows,
    select_rows,
    sort_columns,
)
from cartserve.training.sorting.ranks import NO_RANKS, ranks_if_quicker
from cartserve.training.sorting.sparse_columns import ROWS_PER_UNUSUAL_CELL, SparseColumns

_CELLS_PER_THREAD = 30_000
_MOST_CELLS_FOR_ONE_PASS_ALONE = 300_000
_SORT_SPACE_BYTES_PER_ROW = 26
_BELOW_RANK = (1 << RANK_SHIFT) - 1

CUT_SHARES = np.array([2, 10, 20, 30, 40, 50, 60, 70, 80, 90, 98]) / 100


class Cuts(NamedTuple):
    """Where to cut each column into coarse bins. Shape (n_features, len(CUT_SHARES))."""

    n_below: Ints
    n_equal: Ints
    """How many of those rows have the very value `below`."""
    below: Floats
    above: Floats
    """The values on each side of the cut."""


class SortedColumn(NamedTuple):
    """One column's entries. If it is mostly constant, one stands in for its usual rows."""

    entries: Ints
    stand_in: int | None = None


class SortedColumns:
    """They know nothing of targets or weights, so trees with any of those can share them.

    `features` has the shape (n_rows, n_features), with NaN for missing and categories coded from
    0. `tie_ranks` orders the columns for ties; by default they keep their order.
    """

    def __init__(
        self,
        features: Matrix,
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
        self.sparse = SparseColumns.of(
            features, self.info, threads or self._threads_for(features.size)
        )
        self.dense_features = np.flatnonzero(self.info["slot"] != SPARSE)
        slots = self.info["slot"][self.dense_features] = np.arange(len(self.dense_features))
        self.info["start"][self.dense_features] = slots * self.n_rows
        self.info["stop"][self.dense_features] = (slots + 1) * self.n_rows
        self.n_entries = len(slots) * self.n_rows + len(self.sparse.entries)
        """The size of the table, as far as the work on it goes."""
        self.threads = threads or self._threads_for(self.n_entries)
        """How many threads work on one tree."""
        self.cuts: Cuts
        """There once the columns are sorted."""
        self._shared: Ints | None = None
        self._unordered: Ints | None = None
        self._compact: Ints | None = None
        self.kept_ranks = NO_RANKS
        """Where there are any, trees take no entries, and sort each node's columns anew."""

    @classmethod
    def of(cls, matrix: Matrix, features: Sequence[Feature], threads: int | None) -> Self:
        """The matrix has a column for each of these split features."""
        is_category = np.array([each.is_nominal for each in features])
        columns = cls(matrix, is_category, _ranks_by_name(features), threads)
        texts = {each.name for each in features if each.type == "text"}
        columns.info["is_part"] = [each.is_part for each in features]
        columns.info["is_word"] = [each.word is not None for each in features]
        columns.info["is_derived"] = [each.is_part and each.name not in texts for each in features]
        return columns

    @cached_property
    def sparse_cells(self) -> CellsByRow:
        return self.sparse.by_row(self.info, self.n_rows)

    @property
    def is_input(self) -> Flags:
        """For each column, whether it is the table's own, rather than a part of one."""
        return ~np.array(self.info["is_part"], dtype=np.bool_)

    @property
    def tells_rows_apart(self) -> Flags:
        """The table's own columns do, and so do the words of a text."""
        return ~np.array(self.info["is_derived"], dtype=np.bool_)

    @property
    def most_levels(self) -> int:
        """One more than the highest code of any category."""
        highest_codes = self.info["high"][self.info["is_category"]]
        return 1 + int(np.fmax.reduce(highest_codes, initial=-1))

    def entries_for_tree(self, classes: Ints, rows: Ints | None, threads: int) -> Ints:
        """The dense columns' entries of these rows, or of all, for a tree to reorder.

        `classes` has the shape (n_rows,), and the result (n_dense, len(rows)).
        """
        if len(self.kept_ranks):
            return np.empty((len(self.dense_features), 0), dtype=np.int64)
        if rows is None and self._shared is None:
            # A lone tree takes the sort itself, which spares it a copy as large as the table.
            self._unordered = self._sort(classes)
            return self._unordered
        selected = classes
        if rows is not None:
            selected = np.full(self.n_rows, LEFT_OUT, dtype=classes.dtype)
            selected[rows] = classes[rows]
        n_samples = self.n_rows if rows is None else len(rows)
        entries = np.empty((len(self.dense_features), n_samples), dtype=np.int64)
        if self._compact is not None:
            n_missing = self.info["n_missing"][self.dense_features]
            select_compact_rows(self._compact, n_missing, selected, entries)
            return entries
        shared = self._shared_entries()
        on_threads(lambda thread: select_rows(shared, selected, entries, thread, threads), threads)
        return entries

    def row_hashes(self, targets: Floats, weights: Floats | None) -> Ints:
        hashes = np.empty(self.n_rows, dtype=np.int64)
        hash_labels(as_vector(targets), as_vector(weights), int(self.is_input.sum()) + 1, hashes)
        return hashes + self.profile_hashes(self.tells_rows_apart)

    def profile_hashes(self, compared: Flags) -> Ints:
        """Equal for rows that are equal in these columns."""
        hashes = np.zeros(self.n_rows, dtype=np.int64)
        for entries, features in self._parts(self._shared_entries(), compared):
            add_feature_hashes(entries, features, self.info, hashes)
        return hashes

    def count_distinct(self) -> Ints:
        """For each column, how many different values are present."""
        self._shared_entries()
        counts: Ints = self.info["n_distinct"]
        return counts

    def has_repeats(self) -> Flags:
        """For each column, whether some value is in it twice."""
        repeats: Flags = self.count_distinct() + self.info["n_missing"] < self.n_rows
        return repeats

    def in_tie_order(self, chosen: Flags) -> list[int]:
        """These columns, in an order that does not depend on the table's."""
        return [index for index in self.info["tie_rank"].argsort().tolist() if chosen[index]]

    def prepare_for_forest(self, n_drawn: int) -> None:
        """Put the sort in the form that suits many trees, whose nodes each draw so many columns."""
        entries, share = self._shared_entries(), n_drawn / self.n_features
        n_distinct = self.info["n_distinct"][self.dense_features]
        self.kept_ranks = ranks_if_quicker(entries, n_distinct, share, self.threads)
        if self.kept_ranks is NO_RANKS:
            self.compact()
        self.release()

    def compact(self) -> None:
        """Halve the sort's memory, for many trees that each copy it on a thread of their own."""
        self._compact = np.empty((len(self.dense_features), self.n_rows), dtype=np.int32)
        for own, entries in zip(self._compact, self._shared_entries(), strict=True):
            own[:] = entries & ROW_MASK
            own ^= -(np.diff(entries >> RANK_SHIFT, prepend=-1) > 0).astype(np.int32)
        self.release()

    def release(self) -> None:
        """Give back the sort's memory. A later call that needs the sort makes it again."""
        self._shared = self._unordered = None

    def in_order(self, feature: int) -> SortedColumn:
        """It is the same whether the column is kept dense or sparse."""
        column, entries = self.info[feature], self._entries_of(feature, self._shared_entries())
        if column["slot"] == SPARSE:
            return SortedColumn(entries, int(column["stand_in"]))
        middle = int(entries[self.n_rows // 2])
        start, stop = entries.searchsorted([middle & ~_BELOW_RANK, middle | _BELOW_RANK]).tolist()
        if (self.n_rows - (stop - start)) * ROWS_PER_UNUSUAL_CELL > self.n_rows:
            return SortedColumn(entries)
        return SortedColumn(np.concatenate([entries[: start + 1], entries[stop:]]), start)

    def ranks(self, feature: int) -> Ints:
        """Each row's rank among the column's distinct values. Missing ranks last."""
        (entries, stand_in), ranks = self.in_order(feature), np.empty(self.n_rows, dtype=np.int64)
        of_entries = np.minimum(entries >> RANK_SHIFT, self.info["n_distinct"][feature])
        if stand_in is not None:
            ranks[:] = of_entries[stand_in]
        ranks[entries & ROW_MASK] = of_entries
        return ranks

    def neighbours(self, features: Ints, thresholds: Floats) -> tuple[Floats, Floats]:
        """For each threshold, its feature's nearest value at or below it, and nearest above."""
        entries = self._shared_entries() if self._unordered is None else self._unordered
        order, counts = (
            stable_order(features, self.n_features),
            np.bincount(features, minlength=self.n_features),
        )
        found, threads = np.empty((len(order), 2)), self._threads_for_one_pass
        splits = offsets(counts), thresholds[order], found
        ranks = np.zeros(len(order), dtype=np.int64)

        def find(thread: int) -> None:
            row_of_rank = np.empty(self.n_rows + 1, dtype=np.int32)
            for own, chosen in self._parts(entries, counts > 0):
                table = own, chosen[thread::threads].copy(), self.info, self.matrix
                find_neighbours(*table, *splits, row_of_rank, ranks)

        on_threads(find, threads)
        below, above = np.empty((2, len(order)))
        below[order], above[order] = found.T
        return below, above

    def _threads_for(self, n_cells: int) -> int:
        return min(self.most_threads, max(1, n_cells // _CELLS_PER_THREAD))

    @property
    def _threads_for_one_pass(self) -> int:
        return self.threads if self.n_entries > _MOST_CELLS_FOR_ONE_PASS_ALONE else 1

    def _parts(self, of_dense: Ints, is_chosen: Flags) -> list[tuple[Ints, Ints]]:
        """The entries of the dense and of the sparse columns, each with its chosen features."""
        parts = (of_dense.ravel(), self.dense_features), (self.sparse.entries, self.sparse.features)
        return [(entries, own[is_chosen[own]]) for entries, own in parts if len(own)]

    def _entries_of(self, feature: int, of_dense: Ints) -> Ints:
        column = self.info[feature]
        entries = self.sparse.entries if column["slot"] == SPARSE else of_dense.ravel()
        return entries[column["start"] : column["stop"]]

    def _shared_entries(self) -> Ints:
        if self._shared is None:
            self._unordered = None
            self._shared = self._sort(np.zeros(self.n_rows, dtype=np.int16))
        return self._shared

    def _sort(self, classes: Ints) -> Ints:
        features, copiers = self.dense_features, self._threads_for_one_pass
        entries = np.empty((len(features), self.n_rows), dtype=np.int64)
        values, source = entries.view(np.float64), (self.matrix, features)
        if isinstance(self.features, SparseMatrix) and len(features):
            source = (
                as_matrix(dense(take_columns(self.features, features))),
                np.arange(len(features)),
            )

        def copy_rows(thread: int) -> None:
            start, stop = (self.n_rows * edge // copiers for edge in (thread, thread + 1))
            copy_columns(*source, values, start, stop)

        # All threads' sort space together stays under half the size of the table.
        spare_bytes_per_row = len(features) * values.itemsize // 2
        sorters = min(self.threads, max(2, spare_bytes_per_row // _SORT_SPACE_BYTES_PER_ROW))

        def sort(thread: int) -> None:
            own, space = features[thread::sorters].copy(), new_sort_space(self.n_rows)
            sort_columns(entries.ravel(), own, classes, self.info, space)

        on_threads(copy_rows, copiers)
        on_threads(sort, sorters)
        infinite = np.isinf(self.info["low"]) | np.isinf(self.info["high"])
        if infinite.any():
            raise BadInput(f"Column {infinite.argmax()} holds an infinite value.")
        self.cuts = self._find_cuts(entries)
        return entries

    def _find_cuts(self, of_dense: Ints) -> Cuts:
        shape = self.n_features, len(CUT_SHARES)
        counts, rows = np.empty((*shape, 2), dtype=np.int64), np.empty((*shape, 2), dtype=np.int64)
        for entries, features in self._parts(of_dense, np.ones(self.n_features, dtype=np.bool_)):
            find_cuts(entries, features, self.info, self.n_rows, CUT_SHARES, counts, rows)
        values = self.features[rows, np.arange(self.n_features)[:, None, None]]
        n_before, n_below = counts[..., 0], counts[..., 1]
        return Cuts(n_below, n_below - n_before, values[..., 0], values[..., 1])


def _ranks_by_name(features: Sequence[Feature]) -> Ints:
    """Ties go by name, so that the order of the columns changes nothing.

    Parts come after columns, and words last. A longer word comes first, since it mostly says more.
    """

    def key(feature: Feature) -> tuple[bool, int, str, str, str]:
        word, name = feature.word or "", feature.name
        return bool(word), -len(word), word or feature.part or "", name_key(name), name

    names = list(map(key, features))
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))
