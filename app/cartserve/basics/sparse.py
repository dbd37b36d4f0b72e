"""A matrix of mostly zeros, and what can be done with any matrix, whether dense or sparse."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from cartserve.basics.arrays import (
    Flags,
    Floats,
    Ints,
    offsets,
    pair_keys,
    positions_in,
    run_of_each_item,
    take_runs,
)

_COST_OF_A_SEARCH = 100
"""For one cell, where spreading a column out costs 1 for each row."""
_FEWEST_CELLS, _SAMPLED_ROWS, _CELLS_PER_SET_CELL = 1_000_000, 50, 20


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """The cells that are not 0, in compressed sparse row form. NaN is missing, as elsewhere.

    Row `i` owns the cells `starts[i]:starts[i + 1]`, in the order of their columns.
    """

    starts: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of_cells(cls, rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int]) -> Self:
        """Make one of cells in any order, of which none is 0 and none comes twice."""
        order = pair_keys(rows, columns).argsort(kind="stable")
        starts = offsets(np.bincount(rows, minlength=shape[0]))
        return cls(starts, columns[order].astype(np.int32), values[order], shape[1])

    @classmethod
    def zeros(cls, shape: tuple[int, int]) -> Self:
        return cls(np.zeros(shape[0] + 1, np.int64), np.empty(0, np.int32), np.empty(0), shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        """The number of cells that are kept, as in SciPy."""
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        """Index it as an array: by `[rows]`, `[rows, column]`, or `[rows, columns]` in pairs.

        Some rows are sparse again, and cells come as an array.
        """
        if not isinstance(key, tuple):
            starts, cells = take_runs(self.starts, np.arange(len(self))[key])
            return SparseMatrix(starts, self.columns[cells], self.values[cells], self.width)
        rows, column = key
        is_few = isinstance(rows, np.ndarray) and rows.size * _COST_OF_A_SEARCH < len(self)
        if np.ndim(column) or is_few:
            return self._cells_at(rows, column)
        by_column, values = self._transposed, np.zeros(len(self))
        own = slice(by_column.starts[column], by_column.starts[column + 1])
        values[by_column.columns[own]] = by_column.values[own]
        return values[rows]

    def rows_of_cells(self) -> Ints:
        return run_of_each_item(self.starts)

    def _cells_at(self, rows: Ints, columns: Ints | int) -> Floats:
        wanted = pair_keys(rows, columns)
        if not self.size:
            return np.zeros(wanted.shape)
        positions, is_kept = positions_in(self._keys, wanted)
        return np.where(is_kept, self.values[positions], 0.0)

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(self.rows_of_cells(), self.columns)

    @cached_property
    def _transposed(self) -> "SparseMatrix":
        order = stable_order(self.columns, self.width)
        starts = offsets(np.bincount(self.columns, minlength=self.width))
        rows = self.rows_of_cells().astype(np.int32)
        return SparseMatrix(starts, rows[order], self.values[order], len(self))


Matrix = Floats | SparseMatrix
"""Rows of numbers. Shape (n_rows, n_columns)."""


def stable_order(keys: Ints, n_keys: int) -> Ints:
    """The order that sorts keys below `n_keys`. NumPy sorts the narrowest types in linear time."""
    return keys.astype(np.min_scalar_type(n_keys)).argsort(kind="stable")


def sparse_if_mostly_zeros(matrix: Matrix) -> Matrix:
    """Give a large array in the sparse form, if a sample of its rows shows that this pays."""
    if isinstance(matrix, SparseMatrix) or matrix.size < _FEWEST_CELLS:
        return matrix
    sample = matrix[:: max(1, len(matrix) // _SAMPLED_ROWS)]
    if np.count_nonzero(sample) * _CELLS_PER_SET_CELL > sample.size:
        return matrix
    return as_sparse(matrix)


def as_sparse(matrix: Matrix) -> SparseMatrix:
    """The matrix in the sparse form, which it may have already."""
    if isinstance(matrix, SparseMatrix):
        return matrix
    rows, columns = true_cells(matrix != 0)
    return SparseMatrix.of_cells(
        rows, columns, matrix[rows, columns], (len(matrix), matrix.shape[1])
    )


def true_cells(flags: Flags) -> tuple[Ints, Ints]:
    """Their rows and columns, as they lie in memory. `np.nonzero` takes several times as long."""
    if flags.flags.c_contiguous:
        rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    else:
        columns, rows = np.divmod(np.flatnonzero(flags.T), len(flags))
    return rows, columns


def dense(matrix: Matrix) -> Floats:
    """The matrix as an array, which it may be already."""
    if not isinstance(matrix, SparseMatrix):
        return matrix
    array = np.zeros(matrix.shape)
    array[matrix.rows_of_cells(), matrix.columns] = matrix.values
    return array


def take_columns(matrix: Matrix, columns: Sequence[int] | Ints) -> Matrix:
    """Give these columns, of which none may come twice. If they are all, nothing is copied."""
    if len(columns) == matrix.shape[1] and list(columns) == list(range(len(columns))):
        return matrix
    if not isinstance(matrix, SparseMatrix):
        return matrix[:, columns]
    place_of_column = np.full(matrix.width, -1, dtype=np.int32)
    place_of_column[columns] = np.arange(len(columns))
    places = place_of_column[matrix.columns]
    kept = np.flatnonzero(places >= 0)
    cells = matrix.rows_of_cells()[kept], places[kept], matrix.values[kept]
    return SparseMatrix.of_cells(*cells, shape=(len(matrix), len(columns)))


def with_columns(
    matrix: Matrix, changes: Iterable[tuple[int, Floats]], overwrite: bool = False
) -> Matrix:
    """Give the matrix with these values in these columns.

    An array is copied at the first change, unless one may `overwrite` it and it is writeable.
    """
    if not isinstance(matrix, SparseMatrix):
        array = matrix
        for column, values in changes:
            if array is matrix and not (overwrite and matrix.flags.writeable):
                array = matrix.copy(order="F")
            array[:, column] = values
        return array
    parts, is_changed = [], np.zeros(matrix.width, dtype=np.bool_)
    for column, values in changes:
        rows, is_changed[column] = np.flatnonzero(values), True
        parts.append((rows, np.full(len(rows), column), values[rows]))
    if not parts:
        return matrix
    kept = ~is_changed[matrix.columns]
    parts.append((matrix.rows_of_cells()[kept], matrix.columns[kept], matrix.values[kept]))
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return SparseMatrix.of_cells(rows, columns, values, matrix.shape)
