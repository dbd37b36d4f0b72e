"""Pack and unpack entries."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.training.sorting.kernels.layout import (
    CLASS_MASK,
    CLASS_SHIFT,
    MISSING_RANK,
    RANK_SHIFT,
    ROW_MASK,
)


@helper
def pack_entry(rank: int, label: int, row: int) -> int:
    return np.int64(rank) << RANK_SHIFT | np.int64(label) << CLASS_SHIFT | row


@helper
def row_of(entry: int) -> int:
    return entry & ROW_MASK


@helper
def class_of(entry: int) -> int:
    return (entry >> CLASS_SHIFT) & CLASS_MASK


@helper
def rank_of(entry: int) -> int:
    return entry >> RANK_SHIFT


@helper
def ranks_differ(entry: int, other: int) -> bool:
    return (entry ^ other) >> RANK_SHIFT != 0


@helper
def count_present(entries: Ints) -> int:
    n_present = len(entries)
    while n_present and rank_of(entries[n_present - 1]) == MISSING_RANK:
        n_present -= 1
    return n_present
