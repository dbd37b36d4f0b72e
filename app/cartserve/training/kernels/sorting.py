"""Sort each column once, into lists of entries."""

import numpy as np

from cartserve.model.arrays import Flags, Floats, Ints
from cartserve.training.kernels.compiling import helper, kernel
from cartserve.training.kernels.layout import (
    CLASS_SHIFT,
    MISSING_RANK,
    MOST_BUCKETS,
    RANK_SHIFT,
    ROW_MASK,
    SMALL_BUCKET,
    Matrix,
    SortSpace,
)

_TRANSPOSE_BLOCK = 256


@helper
def _ordered_bits(value: float) -> np.uint64:
    bits = np.float64(value).view(np.int64)
    return np.uint64(bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF))


@helper
def _assign_buckets(values: Floats, buckets: Ints, count: int, by_value: bool) -> bool:
    """Spread values over `count` buckets, in order. False if they are all equal."""
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    if low == high:
        return False
    scale = (count - 1) / (high - low)
    if by_value and 0 < scale < np.inf:
        for i in range(len(values)):
            buckets[i] = np.int32((values[i] - low) * scale)
        return True
    # Bit patterns bound the number of passes, however skewed the values are.
    first, shift = _ordered_bits(low), np.uint64(0)
    while (_ordered_bits(high) - first) >> shift >= np.uint64(count):
        shift += np.uint64(1)
    for i in range(len(values)):
        buckets[i] = (_ordered_bits(values[i]) - first) >> shift
    return True


@helper
def sort_pairs(space: SortSpace, size: int) -> None:
    """Stably sort the first `size` of `space.values`, with `space.items` beside them."""
    ends, pending = space.bucket_ends, space.pending
    pending[0], pending[1] = 0, size
    top, passes = 2 if size > SMALL_BUCKET else 0, 0
    while top:
        top -= 2
        start, stop = pending[top], pending[top + 1]
        values, items = space.values[start:stop], space.items[start:stop]
        count = min(2 * len(values), MOST_BUCKETS)
        passes += 1
        if not _assign_buckets(values, space.buckets, count, passes == 1):
            continue
        for bucket in range(count):
            ends[bucket] = 0
        for i in range(len(values)):
            ends[np.uint16(space.buckets[i])] += 1
        filled = 0
        for bucket in range(count):
            held = ends[bucket]
            if held > SMALL_BUCKET:
                pending[top], pending[top + 1] = start + filled, start + filled + held
                top += 2
            ends[bucket] = filled
            filled += held
        for i in range(len(values)):
            slot = np.uint16(space.buckets[i])
            place = np.uint32(ends[slot])
            ends[slot] += 1
            space.spare_values[place], space.spare_items[place] = values[i], items[i]
        for i in range(len(values)):
            values[i], items[i] = space.spare_values[i], space.spare_items[i]

    # Only small buckets are still out of order, so insertion finishes in linear time.
    values, items, one = space.values, space.items, np.uint64(1)
    for i in range(1, size):
        at = np.uint64(i)
        value, item = values[at], items[at]
        while at and values[at - one] > value:
            values[at], items[at] = values[at - one], items[at - one]
            at -= one
        values[at], items[at] = value, item


@kernel
def copy_columns(matrix: Matrix, columns: Floats, start: int, stop: int) -> None:
    """Copy rows `start:stop` to `columns`, of shape (columns, rows), a cache-full at a time."""
    for block in range(start, stop, _TRANSPOSE_BLOCK):
        for column in range(len(columns)):
            out = columns[column, block : min(block + _TRANSPOSE_BLOCK, stop)]
            first = block * matrix.row_step + column * matrix.column_step
            for i in range(len(out)):
                out[i] = matrix.cells[np.uint64(first + i * matrix.row_step)]


@helper
def _count_into_list(entries: Ints, classes: Ints, space: SortSpace) -> int:
    """One counting pass, for codes and other small whole numbers.

    Returns the number of distinct values, or 0 for a column that is not of this kind.
    """
    top, gap = 0, MOST_BUCKETS - 1
    for row in range(len(entries)):
        value = np.int64(entries[row]).view(np.float64)
        code = int(value) if 0 <= value < gap else gap
        if value == value and (value != code or code == gap):
            return 0
        space.buckets[row] = code
        top = max(top, code if code < gap else 0)
    ends, ranks = space.bucket_ends, space.bucket_ranks
    for code in range(top + 1):
        ends[code] = 0
    for row in range(len(entries)):
        ends[np.uint16(space.buckets[row])] += 1
    filled = distinct = 0
    for code in range(top + 1):
        held, ends[code], ranks[code] = ends[code], filled, distinct
        filled += held
        distinct += held > 0
    ends[gap], ranks[gap] = filled, MISSING_RANK
    for row in range(len(entries)):
        slot = np.uint16(space.buckets[row])
        entries[np.uint32(ends[slot])] = _entry(ranks[slot], classes[row], row)
        ends[slot] += 1
    return max(1, distinct)


@helper
def _entry(rank: int, label: int, row: int) -> int:
    return np.int64(rank) << RANK_SHIFT | np.int64(label) << CLASS_SHIFT | row


@kernel
def sort_columns(
    lists: Ints, classes: Ints, distinct: Ints, first: int, step: int, space: SortSpace
) -> None:
    """Turn every `step`-th column, which holds its values' bits, into a list of entries.

    `distinct` gets the number of distinct values, or -1 where one is infinite.
    """
    for column in range(first, len(distinct), step):
        entries = lists[column]
        distinct[column] = _count_into_list(entries, classes, space)
        if distinct[column]:
            continue
        present, gaps_from = np.uint64(0), len(entries)
        for row in range(len(entries)):
            value = np.int64(entries[row]).view(np.float64)
            if value == value:
                space.values[present] = value + 0.0  # Makes -0.0 into 0.0.
                space.items[present] = row
                present += np.uint64(1)
            else:
                gaps_from -= 1
                space.items[gaps_from] = row
        sort_pairs(space, gaps_from)
        rank, last = -1, np.nan
        for i in range(len(entries)):
            rank += (space.values[i] != last) & (i < gaps_from)
            last, row = space.values[i], space.items[i] & ROW_MASK
            entries[i] = _entry(rank if i < gaps_from else MISSING_RANK, classes[row], row)
        infinite = gaps_from and max(-space.values[0], space.values[gaps_from - 1]) == np.inf
        distinct[column] = -1 if infinite else rank + 1


@kernel
def select_rows(lists: Ints, chosen: Flags, out: Ints, first: int, step: int) -> None:
    """Copy the chosen rows' entries, still in order. This is how folds share one sort."""
    for column in range(first, len(lists), step):
        entries, kept = lists[column], out[column]
        size, count = np.uint64(len(kept)), np.uint64(0)
        for i in range(len(entries)):
            if count == size:
                break
            kept[count] = entries[i]
            count += np.uint64(chosen[entries[i] & ROW_MASK])


@helper
def _mix(bits: int, salt: int) -> int:
    bits = (bits + salt * 0x1E3779B97F4A7C15) * 0x2545F4914F6CDD1D
    bits = (bits ^ (bits >> 29)) * 0x3F58476D1CE4E5B9
    return bits ^ (bits >> 32)


@kernel
def hash_rows(lists: Ints, places: Ints, targets: Floats, weights: Floats, hashes: Ints) -> None:
    """Hash what each row holds. Ranks stand for values, so a change of units changes nothing."""
    for row in range(len(hashes)):
        weight = weights[row] if len(weights) else 1.0
        target = _mix(np.float64(targets[row] + 0.0).view(np.int64), len(places) + 1)
        hashes[row] = _mix(np.float64(weight).view(np.int64), target)
    for column in range(len(places)):
        entries = lists[column]
        for i in range(len(entries)):
            hashes[entries[i] & ROW_MASK] += _mix(entries[i] >> RANK_SHIFT, places[column] + 1)
