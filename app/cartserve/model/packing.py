"""Rows in the form that the walking kernels take, and the calls of those kernels."""

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.threads import available_threads, on_threads
from cartserve.model.kernels.layout import CELL, PackedTrees
from cartserve.model.kernels.walking import MOST_WALKS, sum_contributions, sum_leaves

Skips = NDArray[np.uint8]
"""For each tree, packed bits that mark the rows which it must not predict."""
NO_SKIPS: Skips = np.empty((0, 0), dtype=np.uint8)

_WALKS_PER_THREAD = 50_000
_MOST_BLOCK_CELLS = 8_192


def sum_values(
    packed: PackedTrees,
    matrix: Floats,
    rows: Ints | None,
    skips: Skips,
    n_outputs: int,
    threads: int | None,
) -> Floats:
    """Sum the values of each row's leaves. The result has the shape (n_rows, n_outputs)."""
    matrix = _as_rows(matrix)
    chosen = np.arange(len(matrix)) if rows is None else np.array(rows, dtype=np.int64)
    sums, skips = np.zeros((len(chosen), n_outputs)), np.ascontiguousarray(skips)
    n_threads = len(chosen) * len(packed.roots) // _WALKS_PER_THREAD
    if n_threads < 2:
        _walk(packed, matrix, chosen, skips, sums)
        return sums
    n_threads = min(n_threads, threads or available_threads())

    def walk_some(thread: int) -> None:
        part = slice(len(chosen) * thread // n_threads, len(chosen) * (thread + 1) // n_threads)
        _walk(packed, matrix, chosen[part], skips, sums[part])

    on_threads(walk_some, n_threads)
    return sums


def sum_path_changes(
    packed: PackedTrees, matrix: Floats, factors: Floats, n_features: int
) -> tuple[Floats, Floats]:
    """Sum over the trees their roots' values, and what each column's splits add to those.

    Each row has its own mix of the outputs: `factors` has the shape (n_rows, n_outputs).
    """
    sums = np.zeros((len(matrix), max(1, n_features) + 1))
    matrix, factors = _as_rows(matrix), np.ascontiguousarray(factors)
    sum_contributions(packed, matrix, factors, sums, np.empty(matrix.shape[1], CELL))
    return sums[:, -1], sums[:, :n_features]


def count_skips(skips: Skips, n_rows: int) -> Ints:
    """For each row, how many trees skip it."""
    counts = np.zeros(n_rows, dtype=np.int64)
    for bits in skips:
        counts += np.unpackbits(bits, count=n_rows)
    return counts


def _walk(packed: PackedTrees, matrix: Floats, rows: Ints, skips: Skips, sums: Floats) -> None:
    width = matrix.shape[1]
    block_rows = min(len(rows), MOST_WALKS, _MOST_BLOCK_CELLS // width) or 1
    cells, lists = np.empty(block_rows * width, CELL), np.empty((2, MOST_WALKS), np.int64)
    sum_leaves(tuple(packed), matrix, rows, skips, sums, cells, lists)


def _as_rows(matrix: Floats) -> Floats:
    """In the one form that the kernels are compiled for. A leaf reads a column, so there is one."""
    rows = np.ascontiguousarray(matrix if matrix.shape[1] else np.zeros((len(matrix), 1))).view()
    rows.flags.writeable = False
    return rows
