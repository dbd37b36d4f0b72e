"""Rows in the form that the walking kernels take, and the calls of those kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Flags, Floats, Ints
from cartserve.compiled.threads import available_threads, map_on_threads, on_threads
from cartserve.model.kernels.layout import PackedTrees, Source
from cartserve.model.kernels.swapping import sum_swaps
from cartserve.model.kernels.walking import HAS_MISSING, MOST_WALKS, PADDING, sum_leaves
from cartserve.model.raw_rows import RawRows

Skips = NDArray[np.uint8]
"""For each tree, packed bits that mark the rows which it must not predict."""
NO_SKIPS: Skips = np.empty((0, 0), dtype=np.uint8)
_WALKS_PER_THREAD = 50_000
_MOST_SWEPT_NODES, _FEWEST_SWEPT_ROWS = 200, 16
"""Up to so many nodes in a usual tree, asking every split is quicker than following a path."""
_CACHED_NODES, _CACHED_CELLS, _MOST_CELLS = 20_000, 8_192, 1 << 19
"""Trees that do not stay in the cache are each given as many rows at a time as can be spared."""
_NO_DOUBLES, _NO_SINGLES = np.zeros(1), np.empty(0, dtype=np.float32)
_NO_DOUBLES.flags.writeable = _NO_SINGLES.flags.writeable = False
_NO_LEAVES, _NO_SUMS = np.empty(0, dtype=np.int64), np.empty((0, 0))


class Walked(NamedTuple):
    """`values` are each row's sums, of shape (n_rows, n_outputs), or its leaf in a lone tree."""

    values: NDArray[Any]
    has_unusual_cells: bool


def walk(
    packed: PackedTrees,
    raw: RawRows,
    n_outputs: int | None,
    threads: int | None,
    rows: Ints | None = None,
    skips: Skips = NO_SKIPS,
) -> Walked:
    """Sum the values of each row's leaves or, without `n_outputs`, give its leaf."""
    source, skips = _source_of(raw), np.ascontiguousarray(skips)
    chosen = np.arange(len(raw.array)) if rows is None else np.array(rows, dtype=np.int64)
    n_rows, n_trees, width = len(chosen), len(packed.roots) - 1, len(source.offsets)
    sums = _NO_SUMS if n_outputs is None else np.zeros((n_rows, n_outputs))
    leaves = np.empty(n_rows, dtype=np.int64) if n_outputs is None else _NO_LEAVES
    sweeps = n_rows >= _FEWEST_SWEPT_ROWS and len(packed.nodes) <= _MOST_SWEPT_NODES * n_trees
    most_cells = _CACHED_CELLS if sweeps or len(packed.nodes) <= _CACHED_NODES else _MOST_CELLS
    block_rows = min(n_rows, max(most_cells // width // MOST_WALKS * MOST_WALKS, MOST_WALKS))
    n_threads = n_rows * n_trees // _WALKS_PER_THREAD
    n_threads = 1 if n_threads < 2 else min(n_threads, threads or available_threads())
    unusual = [False] * n_threads

    def walk_some(thread: int) -> None:
        part = slice(n_rows * thread // n_threads, n_rows * (thread + 1) // n_threads)
        cells = np.empty((width, block_rows + PADDING))
        lists = np.empty((HAS_MISSING + 1, max(MOST_WALKS, width) + PADDING), dtype=np.int64)
        unusual[thread] = sum_leaves(
            tuple(packed),
            tuple(source),
            chosen[part],
            skips,
            raw.usual,
            sweeps,
            sums[part],
            leaves[part],
            cells,
            lists,
        )

    if n_threads == 1:
        walk_some(0)
    else:
        on_threads(walk_some, n_threads)
    return Walked(leaves if n_outputs is None else sums, any(unusual))


def skipped(skips: Skips, rows: Ints) -> Flags:
    """Shape (len(skips), len(rows)): where a tree skips a row."""
    masks = (0x80 >> (rows & 7)).astype(np.uint8)
    is_skipped: Flags = (skips[:, rows >> 3] & masks) > 0
    return is_skipped


def count_skips(skips: Skips, rows: Ints) -> Ints:
    """For each of these rows, how many trees skip it."""
    distinct, place_of_row = np.unique(rows, return_inverse=True)
    blocks = np.array_split(distinct, 1 + len(skips) * len(distinct) // _MOST_CELLS)
    return np.concatenate([skipped(skips, block).sum(axis=0) for block in blocks])[place_of_row]


def sum_with_swaps(
    packed: PackedTrees,
    matrix: Floats,
    rows: Ints,
    others: Ints,
    columns: Ints,
    skips: Skips,
    n_outputs: int,
    threads: int | None,
) -> tuple[Floats, Flags, Floats]:
    """Give the rows' sums, whether swapping each column changes a leaf, and what it adds."""
    shape = len(rows), int(columns.max(initial=0)) + 1
    sums, changes = np.zeros((len(rows), n_outputs)), np.zeros((*shape, n_outputs))
    is_changed, rows = np.zeros(shape, dtype=np.bool_), np.array(rows, dtype=np.int64)
    skips = np.ascontiguousarray(skips)

    def swap(start: int) -> None:
        part, forks = slice(start, start + MOST_WALKS), np.zeros((3, shape[1] + 1), dtype=np.int64)
        own, other = (np.ascontiguousarray(matrix[each[part]]) for each in (rows, others))
        outputs = is_changed[part], changes[part], sums[part]
        sum_swaps(packed, columns, own, other, rows[part], skips, forks, *outputs)

    map_on_threads(swap, range(0, len(rows), MOST_WALKS), threads or available_threads())
    return sums, is_changed, changes


def _source_of(raw: RawRows) -> Source:
    n_rows, width = raw.array.shape
    columns = np.arange(width) if raw.columns is None else np.array(raw.columns, dtype=np.int64)
    if not len(columns):  # A leaf reads a column, so there must be one.
        return Source(_NO_DOUBLES, _NO_SINGLES, 0, np.zeros(1, dtype=np.int64))
    by_column = n_rows > 1 and raw.array.flags.f_contiguous
    cells = raw.array.ravel("F" if by_column else "C").view()
    cells.flags.writeable = False
    doubles, singles = (_NO_DOUBLES, cells) if cells.dtype == np.float32 else (cells, _NO_SINGLES)
    return Source(
        doubles, singles, 1 if by_column else width, columns * n_rows if by_column else columns
    )
