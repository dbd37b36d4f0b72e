"""The sort by row, and the choice of whether a forest's trees do better with it."""

import numpy as np

from cartserve.basics.arrays import Ints, offsets
from cartserve.compiled.threads import map_on_threads
from cartserve.training.sorting.kernels.layout import NO_FLAG, RANK_SHIFT, ROW_MASK, Ranks, Records

NO_RANKS = Ranks(
    by_row=np.empty((0, 0), dtype=np.int32),
    rare_rank=np.empty(0, dtype=np.int64),
    rare_bits=np.empty((0, 0), dtype=np.uint8),
    rare_starts=np.empty(0, dtype=np.int64),
    rare_rows=np.empty(0, dtype=np.int32),
)
_RARE = 1 / 6
_FEW_VALUES = 256
_COST_OF_FLAG, _COST_OF_FEW_VALUES, _COST_OF_MANY_VALUES = 0.5, 4, 6
"""To sort a drawn column anew, where keeping one column partitioned costs 1."""


def ranks_if_quicker(entries: Ints, columns: Records, n_drawn: int, threads: int) -> Ranks:
    """Give `NO_RANKS` if keeping all columns partitioned is less work than sorting `n_drawn`."""
    n_rows, n_distinct = entries.shape[1], columns["n_distinct"]
    # If the same value lies at this share of the rows from both ends, the other is rare.
    low, high = (
        entries[:, place] >> RANK_SHIFT for place in (int(_RARE * n_rows), -1 - int(_RARE * n_rows))
    )
    is_flag = (
        (n_distinct == 2)
        & (low == high)
        & (columns["n_missing"] == 0)
        & (columns["direction"] == 0)
    )
    costs = np.where(n_distinct <= _FEW_VALUES, _COST_OF_FEW_VALUES, _COST_OF_MANY_VALUES)
    if n_drawn * np.where(is_flag, _COST_OF_FLAG, costs).mean() >= len(columns):
        return NO_RANKS
    by_row, rare_rank = np.empty(entries.shape, dtype=np.int32), np.where(is_flag, 1 - low, NO_FLAG)
    bits = np.empty((len(columns), -(-n_rows // 8)), dtype=np.uint8)

    def fill(feature: int) -> Ints:
        own = entries[feature]
        by_row[feature][own & ROW_MASK] = np.minimum(own >> RANK_SHIFT, n_distinct[feature])
        is_rare = by_row[feature] == rare_rank[feature]
        bits[feature] = np.packbits(is_rare, bitorder="little")
        return np.flatnonzero(is_rare).astype(np.int32)

    rare = map_on_threads(fill, range(len(columns)), threads)
    return Ranks(
        by_row, rare_rank, bits, offsets(np.array(list(map(len, rare)))), np.concatenate(rare)
    )
