"""A stable sort of doubles that needs no allocation, and takes a few passes for any input."""

import numpy as np

from cartserve.basics.arrays import Floats, Ints
from cartserve.compiled.compiling import helper
from cartserve.training.sorting.kernels.layout import MOST_BUCKETS, SMALL_BUCKET, SortSpace

_ALL_BUT_SIGN = 0x7FFFFFFFFFFFFFFF
_SIGN_SHIFT = 63


@helper
def _ordered_bits(value: float) -> np.uint64:
    """An integer whose differences rise with the value."""
    bits = np.float64(value).view(np.int64)
    return np.uint64(bits ^ ((bits >> _SIGN_SHIFT) & _ALL_BUT_SIGN))


@helper
def _assign_buckets(values: Floats, buckets: Ints, n_buckets: int, by_value: bool) -> bool:
    """Spread values over the buckets, in order. False if they are all equal."""
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    if low == high:
        return False
    scale = (n_buckets - 1) / (high - low)
    if by_value and 0 < scale < np.inf:
        for i in range(len(values)):
            buckets[i] = np.int32((values[i] - low) * scale)
        return True
    # Bit patterns bound the number of passes, however skewed the values are.
    low_bits, shift = _ordered_bits(low), np.uint64(0)
    while (_ordered_bits(high) - low_bits) >> shift >= np.uint64(n_buckets):
        shift += np.uint64(1)
    for i in range(len(values)):
        buckets[i] = (_ordered_bits(values[i]) - low_bits) >> shift
    return True


@helper
def _insertion_sort(values: Floats, items: Ints, size: int) -> None:
    one = np.uint64(1)  # An unsigned index spares Numba its test for a negative one.
    for i in range(1, size):
        hole = np.uint64(i)
        value, item = values[hole], items[hole]
        while hole and values[hole - one] > value:
            values[hole], items[hole] = values[hole - one], items[hole - one]
            hole -= one
        values[hole], items[hole] = value, item


@helper
def sort_pairs(space: SortSpace, size: int) -> None:
    """Sort the first `size` of `space.values`, with `space.items` beside them."""
    ends, bucket_of = space.bucket_ends, space.bucket_of_value
    space.unsorted_starts[0], space.unsorted_stops[0] = 0, size
    n_unsorted = 1 if size > SMALL_BUCKET else 0
    n_passes = 0
    while n_unsorted:
        n_unsorted -= 1
        n_passes += 1
        start, stop = space.unsorted_starts[n_unsorted], space.unsorted_stops[n_unsorted]
        values, items = space.values[start:stop], space.items[start:stop]
        n_buckets = min(2 * len(values), MOST_BUCKETS)
        if not _assign_buckets(values, bucket_of, n_buckets, n_passes == 1):
            continue

        for bucket in range(n_buckets):
            ends[bucket] = 0
        for i in range(len(values)):
            ends[np.uint16(bucket_of[i])] += 1
        filled = 0
        for bucket in range(n_buckets):
            bucket_size = ends[bucket]
            if bucket_size > SMALL_BUCKET:
                space.unsorted_starts[n_unsorted] = start + filled
                space.unsorted_stops[n_unsorted] = start + filled + bucket_size
                n_unsorted += 1
            ends[bucket] = filled
            filled += bucket_size

        for i in range(len(values)):
            own_bucket = np.uint16(bucket_of[i])
            position = np.uint32(ends[own_bucket])
            ends[own_bucket] += 1
            space.spare_values[position], space.spare_items[position] = values[i], items[i]
        for i in range(len(values)):
            values[i], items[i] = space.spare_values[i], space.spare_items[i]

    # Only small buckets are still out of order, so this takes linear time.
    _insertion_sort(space.values, space.items, size)
