"""Sort each column once, into entries, and read from that sort.

A kernel that takes `features` works on those columns, whose `entries` lie end to end. The others
take the dense columns' in the shape (n_dense, n_rows).
"""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper, kernel
from cartserve.training.sorting.kernels.bucket_sort import sort_pairs
from cartserve.training.sorting.kernels.cells import cell_at
from cartserve.training.sorting.kernels.entries import pack_entry, rank_of, row_of
from cartserve.training.sorting.kernels.layout import (
    CLASS_SHIFT,
    LEFT_OUT,
    MISSING_RANK,
    MOST_BUCKETS,
    FlatMatrix,
    Record,
    Records,
    SortSpace,
)

_TRANSPOSE_BLOCK = 256
_MISSING_BUCKET = MOST_BUCKETS - 1


@kernel
def copy_columns(
    matrix: FlatMatrix, features: Ints, columns: Floats, start: int, stop: int
) -> None:
    """Copy rows `start:stop` of a dense matrix to `columns`, a cache-full at a time."""
    for block in range(start, stop, _TRANSPOSE_BLOCK):
        for slot in range(len(columns)):
            out = columns[slot, block : min(block + _TRANSPOSE_BLOCK, stop)]
            first = block * matrix.row_step + features[slot] * matrix.column_step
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
    entries: Ints, features: Ints, classes: Ints, columns: Records, space: SortSpace
) -> None:
    """Sort in place: `entries` comes with the bits of the values. Also fills in `columns`."""
    for feature in features:
        column = columns[feature]
        own = entries[column.start : column.stop]
        if not _sort_by_counting(own, classes, column, space):
            _sort_by_value(own, classes, column, space)


@kernel
def select_rows(entries: Ints, classes: Ints, out: Ints, thread: int, n_threads: int) -> None:
    """Copy the entries of the rows that are not `LEFT_OUT`, in order, and add their classes.

    This is how many trees share one sort.
    """
    for slot in range(thread, len(entries), n_threads):
        source, selected = entries[slot], out[slot]
        n_wanted, n_selected = np.uint64(len(selected)), np.uint64(0)
        for i in range(len(source)):
            if n_selected == n_wanted:
                break
            label = np.int64(classes[row_of(source[i])])
            # Every entry is written, and the next overwrites one that is left out.
            selected[n_selected] = source[i] | label << CLASS_SHIFT
            n_selected += np.uint64(label != LEFT_OUT)


@kernel
def select_compact_rows(compact: Ints, n_missing: Ints, classes: Ints, out: Ints) -> None:
    """Like `select_rows`, from half the memory: each row, inverted where a new rank starts."""
    for slot in range(len(compact)):
        source, selected = compact[slot], out[slot]
        n_wanted, n_selected = np.uint64(len(selected)), np.uint64(0)
        n_present, rank = len(source) - n_missing[slot], -1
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
    features: Ints,
    columns: Records,
    matrix: FlatMatrix,
    split_starts: Ints,
    thresholds: Floats,
    neighbours: Floats,
    row_of_rank: Ints,
    ranks: Ints,
) -> None:
    """For each threshold, the nearest values of its feature: one at most it, and one above.

    The thresholds lie by feature, as `split_starts` says. `ranks` starts with a 0 for each, and
    `neighbours` has two cells for each. A column's entries may lie in any order.
    """
    for feature in features:
        column, first, stop = columns[feature], split_starts[feature], split_starts[feature + 1]
        for entry in entries[column.start : column.stop]:
            row_of_rank[np.uint64(min(rank_of(entry), column.n_distinct))] = row_of(entry)

        # All the binary searches take each step together, so that their cache misses overlap.
        n_candidates = column.n_distinct
        while n_candidates > 1:
            half = n_candidates // 2
            n_candidates -= half
            for i in range(first, stop):
                value = cell_at(matrix, np.int64(row_of_rank[np.uint64(ranks[i] + half)]), feature)
                ranks[i] += half * (value <= thresholds[i])
        for i in range(first, stop):
            for side in range(2):
                neighbours[i, side] = cell_at(
                    matrix, np.int64(row_of_rank[ranks[i] + side]), feature
                )


@helper
def _count_below(entries: Ints, rank: int) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rank_of(entries[middle]) < rank else (low, middle)
    return low


@kernel
def find_cuts(
    entries: Ints,
    features: Ints,
    columns: Records,
    n_rows: int,
    shares: Floats,
    counts: Ints,
    rows: Ints,
) -> None:
    """Cut each column after the value that lies at each of these shares of its present rows.

    By feature and share, `counts` gets the rows below that value and those up to it, and `rows`
    gets a row on each side of the cut.
    """
    for feature in features:
        column = columns[feature]
        own, stand_in = entries[column.start : column.stop], column.stand_in
        n_unlisted = n_rows - len(own)
        for cut in range(len(shares)):
            last = int((n_rows - column.n_missing) * shares[cut])
            place = min(last, max(stand_in, last - n_unlisted))
            rows[feature, cut, 0], rank = row_of(own[place]), rank_of(own[place])
            for side in range(2):
                place = _count_below(own, rank + side)
                counts[feature, cut, side] = place + n_unlisted * (place > stand_in)
            rows[feature, cut, 1] = row_of(own[min(place, len(own) - 1)])
