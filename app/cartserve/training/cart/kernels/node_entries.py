"""List a column's entries at one node, where the tree does not keep them partitioned.

A node of a forest looks at few dense columns, and sorting just those is less work. A sparse
column has few entries in any node. A large node picks them out of the column's own, and a small
one first *links* its rows' cells up by column.

A list lies in `Listing.entries`, and is given as its start and its length there.
"""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper, inlined
from cartserve.training.cart.kernels.layout import NO_FEATURE, NO_STAND_IN, STAND_IN, Listing
from cartserve.training.sorting.kernels.entries import rank_of, row_of
from cartserve.training.sorting.kernels.layout import MISSING_RANK, RANK_SHIFT, SPARSE, Record

WIDEST_DIGIT = 11
_MOST_COMPARED = 24
_NEXT_STAMP = 1 << RANK_SHIFT
_BELOW_RANK = _NEXT_STAMP - 1


@helper
def _bit_length(number: int) -> int:
    return max(0, (np.float64(number).view(np.int64) >> 52) - 1022)


@helper
def _sort_by_rank(entries: Ints, size: int, column: Record, counts: Ints) -> int:
    """Sort the first entries by radix, or by counting each one's lower ones if they are few.

    They go to and fro between the two halves of `entries`. Returns where they end up.
    """
    start, other = 0, len(entries) // 2
    if size <= _MOST_COMPARED:
        for i in range(size):
            place = other
            for each in range(size):
                place += entries[each] < entries[i]
            entries[np.uint64(place)] = entries[i]
        start = other
    else:
        n_bits = _bit_length(column.n_distinct - (column.n_missing == 0))
        n_passes = -(-n_bits // min(WIDEST_DIGIT, _bit_length(size) + 1))
        width = -(-n_bits // n_passes)
        for shift in range(RANK_SHIFT, RANK_SHIFT + width * n_passes, width):
            source = entries[start : start + size]
            _sort_by_digit(source, entries[other:], shift, counts[: 1 << width])
            start, other = other, start
    while size and rank_of(entries[start + size - 1]) == column.n_distinct:
        size -= 1
        entries[start + size] |= MISSING_RANK << RANK_SHIFT
    return start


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
def _gather_ranks(samples: Ints, ranks: Ints, entries: Ints) -> int:
    """Of a dense column. Returns how many there are to sort, which is none if all are equal."""
    differences = 0
    for i in range(len(samples)):
        entries[i] = np.int64(ranks[np.uint64(row_of(samples[i]))]) << RANK_SHIFT | samples[i]
        differences |= entries[i] ^ entries[0]
    return len(samples) if rank_of(differences) else 0


@helper
def prepare_sparse_lists(samples: Ints, links_cells: bool, only: int, listing: Listing) -> None:
    """Mark a node's samples, or link their cells. `only` is one feature, or `NO_FEATURE`."""
    if not links_cells:
        marks = listing.marks
        stamp = marks[-1] = marks[-1] + _NEXT_STAMP
        for i in range(len(samples)):
            marks[np.uint64(row_of(samples[i]))] = stamp | samples[i]
        return
    (starts, cells), links, last_links = listing.by_row, listing.links, listing.last_links
    link = last_links[-1] = last_links[-1] + _NEXT_STAMP
    for sample in samples:
        row = np.uint64(row_of(sample))
        for cell in cells[starts[row] : starts[row + np.uint64(1)]]:
            feature, place = np.uint64(row_of(cell)), link & _BELOW_RANK
            if only == NO_FEATURE or only == row_of(cell):
                links[np.uint64(place)] = cell & ~_BELOW_RANK | sample
                links[np.uint64(place + 1)] = last_links[feature]
                last_links[feature] = link
                link += 2


@inlined
def has_no_link(feature: int, listing: Listing) -> bool:
    """Whether a sparse column has only its usual value in the node that was last linked."""
    return bool(listing.last_links[feature] < listing.last_links[-1])


@helper
def _follow_links(feature: int, links: Ints, last_links: Ints, entries: Ints) -> int:
    link, count = last_links[feature], 0
    while link >= last_links[-1]:
        place = link & _BELOW_RANK
        entries[np.uint64(count)], link = links[np.uint64(place)], links[np.uint64(place + 1)]
        count += 1
    return count


@inlined
def _pick_marked(source: Ints, marks: Ints, entries: Ints, n_before: int) -> int:
    """Add those of a column's entries that are of marked rows. Returns the new length."""
    stamp, count = marks[-1], np.uint64(n_before)
    for i in range(len(source)):
        mark = marks[np.uint64(row_of(source[i]))]
        entries[count] = source[i] | mark & _BELOW_RANK  # The next overwrites one of another node.
        count += np.uint64(mark >= stamp)
    return np.int64(count)


@helper
def _write_out_stand_in(
    short: Ints, stand_in: int, samples: Ints, is_listed: Ints, out: Ints
) -> None:
    """Copy a list, with an entry for each usual row in place of the stand-in."""
    n_unlisted, usual = len(samples) - len(short), short[stand_in] & ~_BELOW_RANK
    for i in range(len(short)):
        if i != stand_in:
            is_listed[row_of(short[i])] = True
    count = np.uint64(stand_in)
    for i in range(len(samples)):
        out[count] = usual | samples[i]
        count += np.uint64(not is_listed[np.uint64(row_of(samples[i]))])
    for i in range(len(short)):
        if i != stand_in:
            is_listed[row_of(short[i])] = False
            out[i + n_unlisted * (i > stand_in)] = short[i]


@inlined
def list_entries(
    samples: Ints, feature: int, column: Record, is_linked: bool, is_whole: bool, listing: Listing
) -> tuple[int, int, int]:
    """Give the list's start and length, and the place of its stand-in.

    A list that `is_whole` has none. That of a constant column may be empty.
    """
    entries, start, stand_in, usual = listing.entries, 0, NO_STAND_IN, 0
    must_sort = is_linked or column.slot != SPARSE
    if column.slot != SPARSE:
        size = _gather_ranks(samples, listing.ranks[column.slot], entries)
    else:
        own = listing.sparse_entries[column.start : column.stop]
        usual = rank_of(own[column.stand_in])
        if is_linked:
            size = _follow_links(feature, listing.links, listing.last_links, entries)
            stand_in, entries[size] = size, min(usual, column.n_distinct) << RANK_SHIFT | STAND_IN
        else:
            stand_in = _pick_marked(own[: column.stand_in], listing.marks, entries, np.int64(0))
            size = (
                _pick_marked(own[column.stand_in + 1 :], listing.marks, entries, stand_in + 1) - 1
            )
            entries[stand_in] = usual << RANK_SHIFT | STAND_IN
        if size == len(samples):  # No row is left to stand in for.
            for i in range(stand_in, size):
                entries[i] = entries[i + 1]
            stand_in = NO_STAND_IN
        else:
            size += 1
    if size < 2:
        return 0, 0, NO_STAND_IN
    if must_sort:
        start = _sort_by_rank(entries, size, column, listing.digit_counts)
        if stand_in != NO_STAND_IN:
            stand_in = 0
            while row_of(entries[start + stand_in]) != STAND_IN:
                stand_in += 1
    if is_whole and stand_in != NO_STAND_IN:
        other = len(entries) // 2 - start
        short = entries[start : start + size]
        _write_out_stand_in(short, stand_in, samples, listing.is_listed, entries[other:])
        return other, len(samples), NO_STAND_IN
    return start, size, stand_in
