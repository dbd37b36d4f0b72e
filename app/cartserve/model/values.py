"""What each node answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartserve.model.arrays import Floats, Ints, offsets, positions_in, run_of_each_item, take_runs


@dataclass(frozen=True, eq=False)
class NodeValues:
    """A sparse (nodes, width) matrix: class probabilities, or one column of means.

    It is sparse because most nodes of a tree with many classes hold only a few of them.
    Node `i` owns items `starts[i]:starts[i + 1]`: at least one, in rising column order.
    """

    starts: Ints
    columns: Ints
    numbers: Floats
    width: int

    @classmethod
    def from_dense(cls, matrix: Floats) -> "NodeValues":
        nodes, width = matrix.shape
        columns = np.tile(np.arange(width, dtype=np.int32), nodes)
        return cls(np.arange(nodes + 1) * width, columns, matrix.ravel(), width)

    @classmethod
    def stacked(cls, parts: Sequence["NodeValues"]) -> "NodeValues":
        return cls(
            offsets(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            parts[0].width,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def best(self) -> Ints:
        """Each node's likeliest class; the first of them on a tie."""
        firsts = self.starts[:-1]
        highest = np.maximum.reduceat(self.numbers, firsts).repeat(self.starts[1:] - firsts)
        contenders = np.where(self.numbers == highest, self.columns, self.width)
        return np.minimum.reduceat(contenders, firsts)

    def take(self, nodes: Ints) -> "NodeValues":
        starts, items = take_runs(self.starts, nodes)
        return NodeValues(starts, self.columns[items], self.numbers[items], self.width)

    def dense(self, nodes: Ints) -> Floats:
        """Shape (len(nodes), width)."""
        part = self.take(nodes)
        matrix = np.zeros((len(nodes), self.width))
        matrix[run_of_each_item(part.starts), part.columns] = part.numbers
        return matrix

    def row(self, node: int) -> list[float]:
        """`dense` for one node, without NumPy's cost per call."""
        starts, columns, numbers = self.starts.data, self.columns.data, self.numbers.data
        row = [0.0] * self.width
        for item in range(starts[node], starts[node + 1]):
            row[columns[item]] = numbers[item]
        return row

    @cached_property
    def extent(self) -> tuple[float, float]:
        return float(self.numbers.min()), float(self.numbers.max())

    def at(self, nodes: Ints, columns: Ints | int) -> Floats:
        """One number per node. A column past the width gives 0."""
        wanted = (nodes.astype(np.int64) << 32) + columns
        positions, found = positions_in(self._keys, wanted)
        return np.where(found, self.numbers[positions], 0.0)

    @cached_property
    def _keys(self) -> Ints:
        return (run_of_each_item(self.starts) << 32) + self.columns
