"""Rows in the form that the walking kernels take, and the calls of those kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Bytes, Flags, Floats, Ints, read_only
from cartserve.basics.sparse import Matrix, SparseMatrix, dense
from cartserve.compiled.threads import available_threads, map_on_threads, on_threads
from cartserve.model.kernels.blocks import PADDING, add_skips
from cartserve.model.kernels.layout import PackedTrees, Source, SparseSource, Sweeps
from cartserve.model.kernels.swapping import sum_swaps
from cartserve.model.kernels.sweeping import ROWS_AT_ONCE, sum_swept_leaves
from cartserve.model.kernels.walking import LEAF, MOST_WALKS, sum_walked_leaves
from cartserve.model.raw_rows import RawRows
from cartserve.model.sweeps import sweeps_if_quicker

Skips = NDArray[np.uint8]
"""For each tree, packed bits that mark the rows which it must not predict."""
NO_SKIPS: Skips = np.empty((0, 0), dtype=np.uint8)
_WALKS_PER_THREAD = 50_000
FEWEST_SWEPT_ROWS, FEWEST_SWEPT_TREES = 32, 4
"""With fewer, putting the cells into bins takes longer than following the paths."""
_SWEPT_ROWS, _SWEPT_CELLS = 8 * ROWS_AT_ONCE, 1 << 15
_CACHE_LINE = 64
_SHAPE_OF_LISTS = LEAF + 1, MOST_WALKS + PADDING
_CACHED_NODES, _CACHED_CELLS, _MOST_CELLS = 20_000, 8_192, 1 << 19
"""Trees that do not stay in the cache are each given as many rows at a time as can be spared."""
_NO_DOUBLES, _NO_SINGLES = np.zeros(1), np.empty(0, dtype=np.float32)
_NO_DOUBLES.flags.writeable = _NO_SINGLES.flags.writeable = False
_NO_LEAVES, _NO_SUMS = np.empty(0, dtype=np.int64), np.empty((0, 0))


class Walked(NamedTuple):
    """`values` are each row's sums, of shape (n_rows, n_outputs), or its leaf in a lone tree."""

    values: NDArray[Any]
    has_unusual_cells: bool


@dataclass(frozen=True, eq=False)
class Router:
    """Brings rows to their leaves in these trees, by sweeps and walks."""

    packed: PackedTrees
    samples: Ints
    """Each node's training rows, which tell where new ones will mostly go."""
    threads: int | None

    def route(
        self, raw: RawRows, n_outputs: int | None, rows: Ints | None = None, skips: Skips = NO_SKIPS
    ) -> Walked:
        """Sum the values of each row's leaves or, without `n_outputs`, give its leaf."""
        (source, sparse), skips = _source_of(raw), np.ascontiguousarray(skips)
        chosen = np.arange(len(raw.array)) if rows is None else np.array(rows, dtype=np.int64)
        n_rows, n_trees, width = len(chosen), len(self.packed.roots) - 1, len(source.offsets)
        sums = _NO_SUMS if n_outputs is None else np.zeros((n_rows, n_outputs))
        leaves = np.empty(n_rows, dtype=np.int64) if n_outputs is None else _NO_LEAVES
        is_batch = n_rows >= FEWEST_SWEPT_ROWS and n_trees >= FEWEST_SWEPT_TREES
        sweeps = self._sweeps if is_batch else None
        n_threads = n_rows * n_trees // _WALKS_PER_THREAD
        n_threads = 1 if n_threads < 2 else min(n_threads, self.threads or available_threads())
        unusual = [False] * n_threads

        def route_some(thread: int) -> None:
            part = slice(n_rows * thread // n_threads, n_rows * (thread + 1) // n_threads)
            packed, lists = tuple(self.packed), np.empty(_SHAPE_OF_LISTS, dtype=np.int64)
            work = tuple(source), sparse, chosen[part], skips, raw.usual, sums[part]
            if sweeps is None:
                cells = np.empty((width, min(n_rows, self._rows_to_walk(width)) + PADDING))
                unusual[thread] = sum_walked_leaves(packed, *work, leaves[part], cells, lists)
            else:
                space = _space_for_sweeps(sweeps, width, min(n_rows, self._rows_to_walk(width)))
                unusual[thread] = sum_swept_leaves(packed, tuple(sweeps), *work, *space, lists)

        if n_threads == 1:
            route_some(0)
        else:
            on_threads(route_some, n_threads)
        return Walked(leaves if n_outputs is None else sums, any(unusual))

    @cached_property
    def _sweeps(self) -> Sweeps | None:
        return sweeps_if_quicker(self.packed, self.samples)

    def _rows_to_walk(self, width: int) -> int:
        """How many rows go through one tree before the next one has its turn."""
        most_cells = _CACHED_CELLS if len(self.packed.nodes) <= _CACHED_NODES else _MOST_CELLS
        return max(most_cells // width // MOST_WALKS * MOST_WALKS, MOST_WALKS)


def _space_for_sweeps(sweeps: Sweeps, width: int, rows_to_walk: int) -> tuple[Floats, Bytes, Ints]:
    """Lines start where the cache's do, or every other read of a sweep would span two of those."""
    tile_rows = block_rows = rows_to_walk + -rows_to_walk % ROWS_AT_ONCE
    if sweeps.are_whole:
        tile_rows, block_rows = min(max(_SWEPT_CELLS // width, 32), MOST_WALKS), _SWEPT_ROWS
    shape = int(sweeps.line_starts[-1]) + 1, block_rows + _CACHE_LINE
    room = np.empty(shape[0] * shape[1] + _CACHE_LINE, dtype=np.uint8)
    lines = room[-room.ctypes.data % _CACHE_LINE :][: shape[0] * shape[1]].reshape(shape)
    return np.empty((width, tile_rows // 32 * 32 + PADDING)), lines, np.empty(block_rows, np.int64)


def skipped(skips: Skips, rows: Ints) -> Flags:
    """Shape (len(skips), len(rows)): where a tree skips a row."""
    masks = (0x80 >> (rows & 7)).astype(np.uint8)
    is_skipped: Flags = (skips[:, rows >> 3] & masks) > 0
    return is_skipped


def count_skips(skips: Skips, rows: Ints) -> Ints:
    """For each of these rows, how many trees skip it."""
    counts = np.zeros(len(rows), dtype=np.int64)
    if len(skips):
        add_skips(np.ascontiguousarray(skips), np.array(rows, dtype=np.int64), counts)
    return counts


def sum_with_swaps(
    packed: PackedTrees,
    matrix: Matrix,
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
        own, other = (np.ascontiguousarray(dense(matrix[each[part]])) for each in (rows, others))
        outputs = is_changed[part], changes[part], sums[part]
        sum_swaps(packed, columns, own, other, rows[part], skips, forks, *outputs)

    map_on_threads(swap, range(0, len(rows), MOST_WALKS), threads or available_threads())
    return sums, is_changed, changes


def _source_of(raw: RawRows) -> tuple[Source, tuple[Ints, ...] | None]:
    """It comes with the arrays of a `SparseSource`, if the rows are sparse."""
    matrix, (n_rows, width) = raw.array, raw.array.shape
    columns = np.arange(width) if raw.columns is None else np.array(raw.columns, dtype=np.int64)
    if not len(columns):  # A leaf reads a column, so there must be one.
        return Source(_NO_DOUBLES, _NO_SINGLES, 0, np.zeros(1, dtype=np.int64)), None
    if isinstance(matrix, SparseMatrix):
        places = np.full(width, -1, dtype=np.int32)
        places[columns] = np.arange(len(columns))
        sparse = SparseSource(read_only(matrix.starts), read_only(matrix.columns), places)
        return Source(read_only(matrix.values), _NO_SINGLES, 0, columns), tuple(sparse)
    by_column = n_rows > 1 and matrix.flags.f_contiguous
    cells = read_only(matrix.ravel("F" if by_column else "C"))
    doubles, singles = (_NO_DOUBLES, cells) if cells.dtype == np.float32 else (cells, _NO_SINGLES)
    row_step, offsets = (1, columns * n_rows) if by_column else (width, columns)
    return Source(doubles, singles, row_step, offsets), None
