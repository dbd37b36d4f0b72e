"""Training rows as the kernels take them, sorted once for every tree grown on them."""

from functools import cached_property

import numpy as np

from cartserve.errors import BadInput, OverLimit
from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.model.hyperparameters import MOST_CLASSES, MOST_ROWS
from cartserve.training.kernels.layout import (
    CLASS_SHIFT,
    MOST_BUCKETS,
    ROW_MASK,
    SMALL_BUCKET,
    Matrix,
    SortSpace,
)
from cartserve.training.kernels.sorting import copy_columns, hash_rows, select_rows, sort_columns
from cartserve.training.threads import available_threads, on_threads

_CELLS_PER_THREAD = 30_000
_CELLS_TO_COPY_ALONE = 300_000
_SORT_BYTES_PER_ROW = 26


def as_matrix(features: Floats) -> Matrix:
    rows, columns = features.shape
    by_column = features.flags.f_contiguous
    cells = features.ravel(order="F" if by_column else "C").view()
    cells.flags.writeable = False  # Numba compiles again for each mix of flags.
    return Matrix(cells, 1, rows) if by_column else Matrix(cells, columns, 1)


def as_vector(values: Floats | Ints | None) -> Floats:
    """A private copy; empty for None."""
    return np.empty(0) if values is None else np.array(values, dtype=np.float64)


def sort_space(size: int) -> SortSpace:
    return SortSpace(
        values=np.empty(size),
        items=np.empty(size, dtype=np.int32),
        spare_values=np.empty(size),
        spare_items=np.empty(size, dtype=np.int32),
        buckets=np.empty(size, dtype=np.int16),
        bucket_ends=np.empty(MOST_BUCKETS, dtype=np.int32),
        bucket_ranks=np.empty(MOST_BUCKETS, dtype=np.int64),
        pending=np.empty(2 * (size // SMALL_BUCKET + 2), dtype=np.int64),
    )


class Dataset:
    """`features` has shape (rows, columns), with NaN for missing and categories coded from 0.

    `targets` holds class indexes or, when `class_count` is 0, numbers. Weights are above 0.
    `places` ranks the columns for ties; by default they keep their order.
    """

    def __init__(
        self,
        features: Floats,
        targets: Floats | Ints,
        class_count: int,
        is_category: Flags,
        weights: Floats | None = None,
        threads: int | None = None,
        places: Ints | None = None,
    ) -> None:
        if len(features) > MOST_ROWS or class_count > MOST_CLASSES:
            raise OverLimit(f"A tree takes up to {MOST_ROWS:,} rows and {MOST_CLASSES:,} classes.")
        self.features = features
        self.matrix = as_matrix(features)
        self.targets = as_vector(targets)
        self.weights = as_vector(weights)
        self.class_count = class_count
        self.is_category = np.array(is_category, dtype=np.bool_)
        self.threads = threads or max(
            1, min(available_threads(), features.size // _CELLS_PER_THREAD)
        )
        self.distinct = np.zeros(features.shape[1], dtype=np.int64)
        self.places = np.arange(features.shape[1]) if places is None else places
        self.code_count = 1 + max(
            (int(np.fmax.reduce(features[:, c], initial=0)) for c in np.flatnonzero(is_category)),
            default=-1,
        )
        self._sorted: Ints | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def lists(self, rows: Ints | None, threads: int) -> Ints:
        """Sorted lists of these rows, or of all, which the caller may reorder."""
        if rows is None:
            return self._sort() if self._sorted is None else self._sorted.copy()
        shared = self._shared_lists()
        chosen = np.zeros(len(self), dtype=np.bool_)
        chosen[rows] = True
        lists = np.empty((len(shared), len(rows)), dtype=np.int64)
        on_threads(lambda first: select_rows(shared, chosen, lists, first, threads), threads)
        return lists

    @cached_property
    def shuffled_rows(self) -> Ints:
        """All rows, in an order that looks random but depends only on what they hold."""
        hashes = np.empty(len(self), dtype=np.int64)
        hash_rows(self._shared_lists(), self.places, self.targets, self.weights, hashes)
        # Equal rows lie together in hash order, and must not all land in one fold.
        return np.argsort(hashes)[np.random.RandomState(0).permutation(len(self))]

    def sorted_values(self, column: int) -> Floats:
        """NaN comes last."""
        values: Floats = self.features[self._shared_lists()[column] & ROW_MASK, column]
        return values

    @cached_property
    def entropy_terms(self) -> tuple[Ints, float]:
        """c log c for every count, as integers, and the scale that makes them so."""
        counts = np.arange(len(self) + 1.0)
        terms = counts * np.log2(np.maximum(counts, 1))
        scale = 2.0 ** (61 - int(terms[-1] + 1).bit_length())
        return (terms * scale).astype(np.int64), scale

    def _shared_lists(self) -> Ints:
        if self._sorted is None:
            self._sorted = self._sort()
        return self._sorted

    def _sort(self) -> Ints:
        rows, columns = self.features.shape
        classes = (self.targets if self.class_count else np.zeros(rows)).astype(np.int16)
        lists = np.empty((columns + 1, rows), dtype=np.int64)
        values = lists[:columns].view(np.float64)
        parts = self.threads if values.size > _CELLS_TO_COPY_ALONE else 1
        edges = [rows * part // parts for part in range(parts + 1)]
        on_threads(lambda part: copy_columns(self.matrix, values, *edges[part : part + 2]), parts)
        # All threads' scratch space together stays under half the size of the table.
        sorters = min(self.threads, max(2, 4 * columns // _SORT_BYTES_PER_ROW))
        on_threads(
            lambda first: sort_columns(
                lists, classes, self.distinct, first, sorters, sort_space(rows)
            ),
            sorters,
        )
        if (self.distinct < 0).any():
            raise BadInput(f"Column {self.distinct.argmin()} holds an infinite value.")
        lists[columns] = classes
        lists[columns] <<= CLASS_SHIFT
        lists[columns] += np.arange(rows, dtype=np.int32)
        return lists
