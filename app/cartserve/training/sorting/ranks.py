"""The sort by row, and the choice of whether a forest's trees do better with it."""

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.threads import map_on_threads
from cartserve.training.sorting.kernels.layout import RANK_SHIFT, ROW_MASK

NO_RANKS = np.empty((0, 0), dtype=np.int32)
_FEW_VALUES = 256
_COST_OF_FEW_VALUES, _COST_OF_MANY_VALUES = 4, 6
"""To sort a drawn column anew, where keeping one column partitioned costs 1."""


def ranks_if_quicker(entries: Ints, n_distinct: Ints, drawn_share: float, threads: int) -> Ints:
    """Give each row's rank in each dense column, where a missing value has the rank `n_distinct`.

    It is `NO_RANKS` if keeping all columns partitioned is less work than sorting those drawn.
    """
    costs = np.where(n_distinct <= _FEW_VALUES, _COST_OF_FEW_VALUES, _COST_OF_MANY_VALUES)
    if drawn_share * costs.sum() >= len(entries):
        return NO_RANKS
    by_row = np.empty(entries.shape, dtype=np.int32)

    def fill(slot: int) -> None:
        own = entries[slot]
        by_row[slot][own & ROW_MASK] = np.minimum(own >> RANK_SHIFT, n_distinct[slot])

    map_on_threads(fill, range(len(entries)), threads)
    return by_row
