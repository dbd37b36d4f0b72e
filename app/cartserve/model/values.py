"""Class probabilities or numbers, in rows: one for each node, or for each different answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.model.arrays import (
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
        n_rows, n_outputs = matrix.shape
        columns = np.tile(np.arange(n_outputs, dtype=np.int32), n_rows)
        return cls(np.arange(n_rows + 1) * n_outputs, columns, matrix.ravel(), n_outputs)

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
        positions, found = positions_in(self._keys, pair_keys(rows, columns))
        return np.where(found, self.numbers[positions], 0.0)

    @cached_property
    def _whole_matrix(self) -> Floats:
        if len(self.numbers) == len(self) * self.n_outputs:
            return self.numbers.reshape(len(self), self.n_outputs)
        matrix = np.zeros((len(self), self.n_outputs))
        matrix[run_of_each_item(self.starts), self.columns] = self.numbers
        return matrix

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(run_of_each_item(self.starts), self.columns)
