"""Many trees that answer together. This module brings in Numba, which is slow to import."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.compiled.threads import available_threads, on_threads
from cartserve.model.arrays import Floats, Ints
from cartserve.model.kernels.walking import (
    NODE,
    PackedTrees,
    new_scratch,
    sum_contributions,
    sum_leaves,
)
from cartserve.model.trees import Trees

Skips = NDArray[np.uint8]
"""For each tree, packed bits that mark the rows which it must not answer."""

NO_SKIPS: Skips = np.empty((0, 0), dtype=np.uint8)
_WALKS_PER_THREAD = 50_000


@dataclass(frozen=True, eq=False)
class Ensemble:
    """It takes a matrix with a column for each of `features`."""

    trees: Trees
    features: Sequence[int]
    threads: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def sums(self, matrix: Floats, rows: Ints | None = None, skips: Skips = NO_SKIPS) -> Floats:
        """Of the trees' values for each row. Shape (n_rows, n_outputs)."""
        return self._sums_of(self._packed, matrix, rows, skips)

    def contributions(self, matrix: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """The roots' values, and what each column adds to them, summed over the trees.

        Each row has its own mix of the outputs: `factors` has the shape (n_rows, n_outputs).
        """
        sums = np.zeros((len(matrix), max(1, len(self.features)) + 1))
        sum_contributions(self._packed, _as_rows(matrix), np.ascontiguousarray(factors), sums)
        return sums[:, -1], sums[:, : len(self.features)]

    def _sums_of(
        self, packed: PackedTrees, matrix: Floats, rows: Ints | None, skips: Skips
    ) -> Floats:
        matrix = _as_rows(matrix)
        chosen = np.arange(len(matrix)) if rows is None else np.array(rows, dtype=np.int64)
        sums = np.zeros((len(chosen), self.trees.nodes.values.n_outputs))
        worthwhile_threads = max(1, len(chosen) * len(self.trees) // _WALKS_PER_THREAD)
        n_threads = min(self.threads or available_threads(), worthwhile_threads)

        def walk(thread: int) -> None:
            part = slice(len(chosen) * thread // n_threads, len(chosen) * (thread + 1) // n_threads)
            sum_leaves(packed, matrix, chosen[part], skips, sums[part], new_scratch())

        on_threads(walk, n_threads)
        return sums

    @cached_property
    def _packed(self) -> PackedTrees:
        source, splits = self.trees.nodes, self.trees.splits()
        nodes = np.zeros(len(source), dtype=NODE)
        nodes["threshold"], nodes["right"] = -np.inf, np.arange(len(source))
        nodes["threshold"][splits] = source.threshold[splits]
        nodes["right"][splits] = self.trees.right_children(splits)
        nodes["column"][splits] = np.searchsorted(self.features, source.feature[splits])
        nodes["missing_left"][splits] = source.missing_left[splits]
        return PackedTrees(
            self.trees.roots[:-1],
            nodes,
            source.category_starts,
            source.categories.astype(np.int32, copy=False),
            source.values.starts,
            source.values.columns.astype(np.int32, copy=False),
            source.values.numbers,
        )


def _as_rows(matrix: Floats) -> Floats:
    """In the one form that the kernels are compiled for. A leaf reads a column, so there is one."""
    rows = np.ascontiguousarray(matrix if matrix.shape[1] else np.zeros((len(matrix), 1))).view()
    rows.flags.writeable = False
    return rows
