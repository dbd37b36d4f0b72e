"""Class probabilities or numbers, in rows: one for each node, or for each different prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import (
    Floats,
    Ints,
    offsets,
    pair_keys,
    positions_in,
    run_of_each_item,
    take_runs,
)

_CELLS_KEPT_DENSE_PER_ITEM = 4


@dataclass(frozen=True, eq=False)
class ValueTable:
    """A matrix of shape (n_rows, n_outputs) in compressed sparse row form.

    An output is a class or, in regression, the one number. The form is sparse because most nodes
    of a tree with many classes hold only a few of them. Row `i` owns the items
    `starts[i]:starts[i + 1]`: at least one, in rising column order.
    """

    starts: Ints
    columns: Ints
    numbers: Floats
    n_outputs: int

    @classmethod
    def from_dense(cls, matrix: Floats) -> "ValueTable":
        n_outputs, columns = matrix.shape[1], np.empty(matrix.shape, dtype=np.int32)
        columns[:] = np.arange(n_outputs, dtype=np.int32)
        starts = np.arange(0, matrix.size + 1, n_outputs)
        return cls(starts, columns.ravel(), matrix.ravel(), n_outputs)

    @classmethod
    def stacked(cls, parts: Sequence["ValueTable"]) -> "ValueTable":
        return cls(
            offsets(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            parts[0].n_outputs,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def likeliest(self) -> Ints:
        """Each row's likeliest class; the first of them on a tie."""
        if self._is_full:
            classes: Ints = self.numbers.reshape(-1, self.n_outputs).argmax(axis=1)
            return classes
        firsts = self.starts[:-1]
        highest = np.maximum.reduceat(self.numbers, firsts).repeat(np.diff(self.starts))
        contenders = np.where(self.numbers == highest, self.columns, self.n_outputs)
        return np.minimum.reduceat(contenders, firsts)

    @cached_property
    def extent(self) -> tuple[float, float]:
        return float(self.numbers.min()), float(self.numbers.max())

    def take(self, rows: Ints) -> "ValueTable":
        starts, items = take_runs(self.starts, rows)
        return ValueTable(starts, self.columns[items], self.numbers[items], self.n_outputs)

    def dense(self, rows: Ints) -> Floats:
        """Shape (len(rows), n_outputs)."""
        if self._is_full:
            return self.numbers.reshape(-1, self.n_outputs).take(rows, axis=0)
        if len(self) * self.n_outputs <= _CELLS_KEPT_DENSE_PER_ITEM * len(self.numbers):
            return self._whole_matrix.take(rows, axis=0)
        return self.take(rows)._whole_matrix

    def row(self, index: int) -> list[float]:
        """`dense` for one row, without NumPy's cost per call."""
        starts, columns, numbers = self.starts.data, self.columns.data, self.numbers.data
        row = [0.0] * self.n_outputs
        for item in range(starts[index], starts[index + 1]):
            row[columns[item]] = numbers[item]
        return row

    def items(self, index: int) -> dict[int, float]:
        """One row's numbers by column, without those that are not held."""
        held = slice(self.starts[index], self.starts[index + 1])
        return dict(zip(self.columns[held].tolist(), self.numbers[held].tolist(), strict=True))

    def at(self, rows: Ints, columns: Ints | int) -> Floats:
        """One number from each of these rows. A column past the last gives 0."""
        if self._is_full and np.max(columns, initial=0) < self.n_outputs:
            return self.numbers.take(rows.astype(np.int64) * self.n_outputs + columns)
        positions, found = positions_in(self._keys, pair_keys(rows, columns))
        return np.where(found, self.numbers[positions], 0.0)

    @property
    def _is_full(self) -> bool:
        return len(self.numbers) == (len(self.starts) - 1) * self.n_outputs

    @cached_property
    def _whole_matrix(self) -> Floats:
        matrix = np.zeros((len(self), self.n_outputs))
        matrix[run_of_each_item(self.starts), self.columns] = self.numbers
        return matrix

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(run_of_each_item(self.starts), self.columns)
