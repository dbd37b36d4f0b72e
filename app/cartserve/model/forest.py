"""Many trees that answer with the mean of their answers."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.model.arrays import Floats, Ints, offsets
from cartserve.model.tree import LEAF, Tree
from cartserve.model.values import ValueTable

Skips = NDArray[np.uint8]
"""For each tree, packed bits that mark the rows which it must not answer."""

_NO_SKIPS: Skips = np.empty((0, 0), dtype=np.uint8)
_WALKS_PER_THREAD = 50_000
_LEAST_SPREAD = 0.02
"""Against the spread of the targets, since trees can agree and still be wrong."""


def _kernels() -> ModuleType:
    from cartserve.model.kernels import walking  # Numba is slow to import, and one tree needs none.

    return walking


@dataclass(frozen=True, eq=False)
class Forest:
    """It takes a matrix with a column for each of `features`."""

    trees: Sequence[Tree]
    features: Sequence[int]
    threads: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"trees": self.trees, "features": self.features, "threads": self.threads}

    def means(self, matrix: Floats, rows: Ints | None = None, skips: Skips = _NO_SKIPS) -> Floats:
        """Shape (n_rows, n_outputs). With `skips`, each row needs some tree that answers it."""
        return self._means(self._packed, matrix, rows, skips)

    def spreads(self, matrix: Floats, rows: Ints | None = None, skips: Skips = _NO_SKIPS) -> Floats:
        """In regression: how much the trees disagree about each row."""
        centre = self.trees[0].values.numbers[0]  # So that a large offset cannot cancel.
        misses = self.means(matrix, rows, skips)[:, 0] - centre
        squares = self._means(self._packed_squares, matrix, rows, skips)[:, 0]
        least = _LEAST_SPREAD**2 * self._packed_squares.value_numbers.mean() or 1.0
        spreads: Floats = np.sqrt(np.maximum(squares - misses**2, 0) + least)
        return spreads

    def contributions(self, matrix: Floats, outputs: Ints) -> tuple[Floats, Floats]:
        """For one output of each row: the roots' mean, and what each column adds to it."""
        sums = np.zeros((len(matrix), max(1, len(self.features)) + 1))
        _kernels().sum_contributions(self._packed, _as_rows(matrix), outputs.astype(np.int64), sums)
        sums /= len(self.trees)
        return sums[:, -1], sums[:, : len(self.features)]

    def _means(self, packed: Any, matrix: Floats, rows: Ints | None, skips: Skips) -> Floats:
        kernels, matrix = _kernels(), _as_rows(matrix)
        chosen = np.arange(len(matrix)) if rows is None else np.array(rows, dtype=np.int64)
        sums = np.zeros((len(chosen), self.trees[0].values.n_outputs))

        def walk(part: slice) -> None:
            kernels.sum_leaves(
                packed, matrix, chosen[part], skips, sums[part], kernels.new_scratch()
            )

        n_threads = min(
            self.threads or _cores(), len(chosen) * len(self.trees) // _WALKS_PER_THREAD
        )
        if n_threads < 2:
            walk(slice(None))
        else:
            edges = np.linspace(0, len(chosen), n_threads + 1).astype(int)
            with ThreadPoolExecutor(n_threads) as threads:
                list(threads.map(walk, map(slice, edges, edges[1:])))
        if not len(skips):
            return sums / len(self.trees)
        return sums / (len(self.trees) - count_skips(skips, len(matrix))[chosen, None])

    @cached_property
    def _packed(self) -> Any:
        roots = offsets(np.array(list(map(len, self.trees))))
        nodes = np.empty(roots[-1], dtype=_kernels().NODE)
        for tree, root in zip(self.trees, roots, strict=False):
            own, is_leaf = nodes[root : root + len(tree)], tree.right == LEAF
            own["threshold"] = np.where(is_leaf, -np.inf, tree.threshold)
            own["right"] = root + np.where(is_leaf, np.arange(len(tree)), tree.right)
            own["column"] = np.where(is_leaf, 0, np.searchsorted(self.features, tree.feature))
            own["missing_left"] = tree.missing_left & ~is_leaf
        values = ValueTable.stacked([tree.values for tree in self.trees])
        return _kernels().PackedTrees(
            roots[:-1],
            nodes,
            offsets(np.concatenate([np.diff(tree.category_starts) for tree in self.trees])),
            np.concatenate([tree.categories for tree in self.trees]).astype(np.int32),
            values.starts,
            values.columns.astype(np.int32, copy=False),
            values.numbers,
        )

    @cached_property
    def _packed_squares(self) -> Any:
        numbers = self._packed.value_numbers
        return self._packed._replace(value_numbers=(numbers - numbers[0]) ** 2)


def count_skips(skips: Skips, n_rows: int) -> Ints:
    """For each row, how many trees skip it."""
    counts = np.zeros(n_rows, dtype=np.int64)
    for bits in skips:
        counts += np.unpackbits(bits, count=n_rows)
    return counts


def _cores() -> int:
    return int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)


def _as_rows(matrix: Floats) -> Floats:
    """In the one form that the kernels are compiled for. A leaf reads a column, so there is one."""
    rows = np.ascontiguousarray(matrix if matrix.shape[1] else np.zeros((len(matrix), 1))).view()
    rows.flags.writeable = False
    return rows
