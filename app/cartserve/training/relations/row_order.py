"""Tell whether the order of a table's rows may be an order in time."""

import numpy as np

from cartserve.datasets.dataset import Dataset
from cartserve.training.sorting.sorted_columns import SortedColumns

_FEW_TURNS = 0.15
"""The share of steps against the usual direction. A series that wanders has about half."""
_FEWEST_LEVELS, _SMOOTH, _MOST_COMPARED = 20, 0.97, 40


def is_sorted_by_target(dataset: Dataset, columns: SortedColumns) -> bool:
    """Whether the rows were sorted by the target afterwards, in whole or in long stretches.

    New rows will not go on from the end of such a table. A series that only grows looks sorted
    too, but then other measurements move smoothly along with it.
    """
    steps = np.diff(dataset.training.targets)
    n_turns = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return bool(n_turns < _FEW_TURNS * len(steps)) and not _has_smooth_measurement(columns)


def _has_smooth_measurement(columns: SortedColumns) -> bool:
    info = columns.info
    is_measured = columns.is_input & ~info["is_category"] & (info["n_distinct"] >= _FEWEST_LEVELS)
    for index in columns.in_tie_order(is_measured)[:_MOST_COMPARED]:
        ranks = columns.ranks(index).astype(np.float64)
        correlation_with_next = 1 - np.square(np.diff(ranks)).mean() / (2 * ranks.var())
        if correlation_with_next > _SMOOTH:
            return True
    return False
