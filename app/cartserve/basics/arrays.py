"""Array types, and the few index tricks that several modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to. Numba would compile a kernel once for each kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def offsets(lengths: Ints) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, then the total."""
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def take_runs(starts: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """Pick some runs of a packed array: their new offsets, and their items' old positions."""
    lengths = starts[runs + 1] - starts[runs]
    taken = offsets(lengths)
    return taken, np.arange(taken[-1]) + (starts[runs] - taken[:-1]).repeat(lengths)


def run_of_each_item(starts: Ints) -> Ints:
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def depths_below(parent: Ints) -> Ints:
    """How far each node lies below its root, which is its own parent."""
    # Pointer doubling: a chain of any length takes a logarithmic number of steps.
    depths: Ints = (parent != np.arange(len(parent))).astype(np.int64)
    ancestor = parent
    while (further := depths[ancestor]).any():
        depths, ancestor = depths + further, ancestor[ancestor]
    return depths


def positions_in(keys: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """Where each wanted key lies in the sorted, non-empty `keys`, and whether it is there."""
    positions = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return positions, keys[positions] == wanted


def pair_keys(firsts: Ints, seconds: Ints | int) -> Ints:
    """Pairs of 32-bit integers as single ones, which sort as the pairs do."""
    return (firsts.astype(np.int64) << 32) + seconds
