"""Put a sorted number column into bins of about as many rows each."""

import numpy as np

from cartserve.basics.arrays import Bytes, Ints
from cartserve.compiled.compiling import kernel


@kernel
def cut_into_bins(entries: Ints, rank_shift: int, starts: Ints) -> int:
    """Write where each bin starts among the present `entries`, and return how many there are.

    There are at most `len(starts)`. Equal values share a bin, and where there are few, each has its
    own. Otherwise a run of equal values counts for two bins at most, so it gets one to itself and
    leaves the rest to others.
    """
    most_bins = len(starts)
    heaviest = 2 * len(entries) // most_bins + 1
    has_few = (entries[-1] >> rank_shift) < most_bins
    total = n_bins = 0
    for is_cutting in (False, True):
        start = passed = next_cut = 0
        for stop in range(1, len(entries) + 1):
            if stop < len(entries) and not (entries[stop] ^ entries[start]) >> rank_shift:
                continue
            mass = min(stop - start, heaviest)
            middle = (2 * passed + mass) * most_bins
            if is_cutting and (has_few or middle >= next_cut):
                starts[n_bins], n_bins = start, n_bins + 1
                next_cut = (middle // (2 * total) + 1) * 2 * total
            start, passed = stop, passed + mass
        total = passed
    return n_bins


@kernel
def write_bins(entries: Ints, row_mask: int, edges: Ints, bins: Bytes) -> None:
    """By row: bin `i` for the entries `edges[i]:edges[i + 1]`."""
    for number in range(len(edges) - 1):
        for entry in entries[edges[number] : edges[number + 1]]:
            bins[np.uint64(entry & row_mask)] = number
