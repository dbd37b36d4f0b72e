"""A column's entries at one node, for a tree that does not keep all its columns partitioned.

A node of a wide table looks at few columns, and sorting just those is less work.
"""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import helper
from cartserve.training.sorting.kernels.entries import rank_of, row_of
from cartserve.training.sorting.kernels.layout import MISSING_RANK, RANK_SHIFT, Ranks, Record

WIDEST_DIGIT = 11
_MOST_COMPARED = 24
_SAMPLE_MASK = (1 << RANK_SHIFT) - 1


@helper
def _bit_length(number: int) -> int:
    return max(0, (np.float64(number).view(np.int64) >> 52) - 1022)


@helper
def sort_samples(
    samples: Ints, ranks: Ints, column: Record, entries: Ints, spare: Ints, counts: Ints
) -> None:
    """Fill `entries` by a radix sort, or by counting each one's lower ones if they are few."""
    size, n_bits = len(samples), _bit_length(column.n_distinct - (column.n_missing == 0))
    n_passes = (
        1 if size <= _MOST_COMPARED else -(-n_bits // min(WIDEST_DIGIT, _bit_length(size) + 1))
    )
    source, target = (spare, entries) if n_passes % 2 else (entries, spare)
    differences = 0
    for i in range(size):
        source[i] = np.int64(ranks[np.uint64(row_of(samples[i]))]) << RANK_SHIFT | samples[i]
        differences |= source[i] ^ source[0]
    if not rank_of(differences):
        entries[0] = entries[size - 1] = source[0]  # Nobody looks further into a constant column.
        return
    if size <= _MOST_COMPARED:
        for i in range(size):
            place = 0
            for other in range(size):
                place += source[other] < source[i]
            target[place] = source[i]
    else:
        width = -(-n_bits // n_passes)
        for shift in range(RANK_SHIFT, RANK_SHIFT + width * n_passes, width):
            _sort_by_digit(source[:size], target, shift, counts[: 1 << width])
            source, target = target, source
    while size and rank_of(entries[size - 1]) == column.n_distinct:
        size -= 1
        entries[size] |= MISSING_RANK << RANK_SHIFT


@helper
def _sort_by_digit(source: Ints, target: Ints, shift: int, counts: Ints) -> None:
    mask, filled = len(counts) - 1, 0
    for digit in range(len(counts)):
        counts[digit] = 0
    for i in range(len(source)):
        counts[np.uint64(source[i] >> shift & mask)] += 1
    for digit in range(len(counts)):
        counts[digit], filled = filled, filled + counts[digit]
    for i in range(len(source)):
        digit = np.uint64(source[i] >> shift & mask)
        target[np.uint32(counts[digit])] = source[i]
        counts[digit] += 1


@helper
def mark_samples(samples: Ints, marks: Ints) -> None:
    """Stamp the node's rows. The last of `marks` is the latest stamp."""
    marks[-1] += 1 << RANK_SHIFT
    stamp = marks[-1]
    for i in range(len(samples)):
        marks[np.uint64(row_of(samples[i]))] = stamp | samples[i]


@helper
def is_rare(sample: int, rare_bits: Bytes) -> int:
    return np.int64(rare_bits[np.uint64(row_of(sample) >> 3)] >> (sample & 7) & 1)


@helper
def list_rare_samples(samples: Ints, feature: int, ranks: Ranks, marks: Ints, entries: Ints) -> int:
    """List the marked node's rows with a flag's rare value, and one more to stand for the rest.

    Both sides of a split count alike, so a scan of that list finds the flag's gain. It has the
    length that is returned, which is 0 where the flag is constant.
    """
    rows, count = (
        ranks.rare_rows[ranks.rare_starts[feature] : ranks.rare_starts[feature + 1]],
        np.uint64(0),
    )
    rare_bits = ranks.rare_bits[feature]
    if len(rows) < len(samples):
        stamp = marks[-1]
        for i in range(len(rows)):
            mark = marks[np.uint32(rows[i])]
            entries[count] = mark & _SAMPLE_MASK
            count += np.uint64(mark >= stamp)
    else:
        for i in range(len(samples)):
            entries[count] = samples[i]
            count += np.uint64(is_rare(samples[i], rare_bits))
    if not 0 < np.int64(count) < len(samples):
        return 0
    # Where the rest is one row, the list is the whole node, and a scan may count that row too.
    other = 0
    while is_rare(samples[other], rare_bits):
        other += 1
    entries[count] = 1 << RANK_SHIFT | samples[other]
    return np.int64(count) + 1
