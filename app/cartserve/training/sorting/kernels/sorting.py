"""Sort each column once, into entries, and read from that sort.

`entries` has the shape (n_features, n_rows). A kernel with a `thread` does that thread's columns.
"""

from typing import NamedTuple

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.training.sorting.kernels.bucket_sort import sort_pairs
from cartserve.training.sorting.kernels.entries import pack_entry, rank_of, row_of
from cartserve.training.sorting.kernels.layout import (
    CLASS_SHIFT,
    LEFT_OUT,
    MISSING_RANK,
    MOST_BUCKETS,
    Matrix,
    Record,
    Records,
    SortSpace,
)

_TRANSPOSE_BLOCK = 256
_MISSING_BUCKET = MOST_BUCKETS - 1


class NeighbourSpace(NamedTuple):
    row_of_rank: Ints  # (n_rows + 1,)
    splits: Ints  # (n_thresholds + 1,): those of one feature
    thresholds: Floats  # Like `splits`.
    ranks: Ints  # (n_thresholds + 1,): of the value at or below each


@kernel
def copy_columns(matrix: Matrix, columns: Floats, start: int, stop: int) -> None:
    """Copy rows `start:stop` to `columns`, shaped like `entries`, a cache-full at a time."""
    for block in range(start, stop, _TRANSPOSE_BLOCK):
        for feature in range(len(columns)):
            out = columns[feature, block : min(block + _TRANSPOSE_BLOCK, stop)]
            first = block * matrix.row_step + feature * matrix.column_step
            for i in range(len(out)):
                out[i] = matrix.cells[np.uint64(first + i * matrix.row_step)]


@helper
def _sort_by_counting(entries: Ints, classes: Ints, column: Record, space: SortSpace) -> bool:
    """For codes and other small whole numbers. False, with nothing changed, for any others."""
    lowest, highest = _MISSING_BUCKET, -1
    for row in range(len(entries)):
        value = np.int64(entries[row]).view(np.float64)
        code = int(value) if 0 <= value < _MISSING_BUCKET else _MISSING_BUCKET
        if value == value and (value != code or code == _MISSING_BUCKET):
            return False
        space.bucket_of_value[row] = code
        lowest = min(lowest, code)
        highest = max(highest, code if code < _MISSING_BUCKET else -1)
    if highest < 0:
        return False

    ends, ranks = space.bucket_ends, space.bucket_ranks
    for code in range(highest + 1):
        ends[code] = 0
    for row in range(len(entries)):
        ends[np.uint16(space.bucket_of_value[row])] += 1
    filled = n_distinct = 0
    for code in range(highest + 1):
        bucket_size = ends[code]
        ends[code], ranks[code] = filled, n_distinct
        filled += bucket_size
        n_distinct += bucket_size > 0
    ends[_MISSING_BUCKET], ranks[_MISSING_BUCKET] = filled, MISSING_RANK
    for row in range(len(entries)):
        bucket = np.uint16(space.bucket_of_value[row])
        entries[np.uint32(ends[bucket])] = pack_entry(ranks[bucket], classes[row], row)
        ends[bucket] += 1
    column.n_distinct, column.n_missing = n_distinct, len(entries) - filled
    column.low, column.high, column.is_whole = lowest, highest, True
    return True


@helper
def _sort_by_value(entries: Ints, classes: Ints, column: Record, space: SortSpace) -> None:
    next_present, n_present = np.uint64(0), len(entries)
    for row in range(len(entries)):
        value = np.int64(entries[row]).view(np.float64)
        if value == value:
            space.values[next_present] = value + 0.0  # Makes -0.0 into 0.0.
            space.items[next_present] = row
            next_present += np.uint64(1)
        else:
            n_present -= 1
            space.items[n_present] = row
    sort_pairs(space, n_present)

    rank, previous = -1, np.nan
    for i in range(len(entries)):
        rank += (space.values[i] != previous) & (i < n_present)
        previous, row = space.values[i], row_of(space.items[i])
        entries[i] = pack_entry(rank if i < n_present else MISSING_RANK, classes[row], row)

    n_whole = 0
    while n_whole < n_present and space.values[n_whole] == np.floor(space.values[n_whole]):
        n_whole += 1
    column.n_distinct, column.n_missing = rank + 1, len(entries) - n_present
    column.is_whole = n_whole == n_present
    column.low = space.values[0] if n_present else np.nan
    column.high = space.values[n_present - 1] if n_present else np.nan


@kernel
def sort_columns(
    entries: Ints, classes: Ints, columns: Records, thread: int, n_threads: int, space: SortSpace
) -> None:
    """Sort in place: `entries` comes with the bits of the values. Also fills in `columns`."""
    for feature in range(thread, len(columns), n_threads):
        if not _sort_by_counting(entries[feature], classes, columns[feature], space):
            _sort_by_value(entries[feature], classes, columns[feature], space)


@kernel
def select_rows(entries: Ints, classes: Ints, out: Ints, thread: int, n_threads: int) -> None:
    """Copy the entries of the rows that are not `LEFT_OUT`, in order, and add their classes.

    This is how many trees share one sort.
    """
    for feature in range(thread, len(entries), n_threads):
        source, selected = entries[feature], out[feature]
        n_wanted, n_selected = np.uint64(len(selected)), np.uint64(0)
        for i in range(len(source)):
            if n_selected == n_wanted:
                break
            label = np.int64(classes[row_of(source[i])])
            # Every entry is written, and the next overwrites one that is left out.
            selected[n_selected] = source[i] | label << CLASS_SHIFT
            n_selected += np.uint64(label != LEFT_OUT)


@kernel
def select_compact_rows(compact: Ints, columns: Records, classes: Ints, out: Ints) -> None:
    """Like `select_rows`, from half the memory: each row, inverted where a new rank starts."""
    for feature in range(len(compact)):
        source, selected = compact[feature], out[feature]
        n_wanted, n_selected = np.uint64(len(selected)), np.uint64(0)
        n_present, rank = len(source) - columns[feature].n_missing, -1
        for i in range(len(source)):
            if n_selected == n_wanted:
                break
            row, rank = np.int64(max(source[i], ~source[i])), rank + (source[i] < 0)
            label = np.int64(classes[np.uint64(row)])
            selected[n_selected] = pack_entry(rank if i < n_present else MISSING_RANK, label, row)
            n_selected += np.uint64(label != LEFT_OUT)


@kernel
def find_neighbours(
    entries: Ints,
    columns: Records,
    matrix: Matrix,
    features: Ints,
    thresholds: Floats,
    below: Floats,
    above: Floats,
    space: NeighbourSpace,
    thread: int,
    n_threads: int,
) -> None:
    """For each threshold, the nearest values of its feature: one at most it, and one above.

    A column's entries may lie in any order.
    """
    row_of_rank, splits, own_thresholds, ranks = space
    for feature in range(thread, len(columns), n_threads):
        n_splits = 0
        for split in range(len(features)):
            if features[split] == feature:
                splits[n_splits], ranks[n_splits] = split, 0
                own_thresholds[n_splits] = thresholds[split]
                n_splits += 1
        if not n_splits:
            continue
        n_distinct, column_entries = columns[feature].n_distinct, entries[feature]
        for i in range(len(column_entries)):
            rank = np.uint64(min(rank_of(column_entries[i]), n_distinct))
            row_of_rank[rank] = row_of(column_entries[i])

        # All the binary searches take each step together, so that their cache misses overlap.
        cells, n_candidates = matrix.cells[feature * matrix.column_step :], n_distinct
        while n_candidates > 1:
            half = n_candidates // 2
            n_candidates -= half
            for i in range(n_splits):
                row = row_of_rank[np.uint64(ranks[i] + half)]
                value = cells[np.uint64(row * matrix.row_step)]
                ranks[i] += half * (value <= own_thresholds[i])
        for i in range(n_splits):
            below[splits[i]] = cells[row_of_rank[ranks[i]] * matrix.row_step]
            above[splits[i]] = cells[row_of_rank[ranks[i] + 1] * matrix.row_step]
