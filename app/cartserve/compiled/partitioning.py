"""Part a node's items between its two children."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.basics.rounding import midpoint
from cartserve.compiled.compiling import helper, inlined

compiled_midpoint = helper(midpoint)


def partition_by(goes_left: Callable[[int, Any], int]) -> Callable[[Ints, Any, Ints], int]:
    """Make a helper that parts items by `goes_left(item, clue)`, which gives 1 or 0."""

    @inlined
    def partition(items: Ints, clue: Any, right_side: Ints) -> int:
        """Stable, and without a branch to mispredict. Returns the size of the left side."""
        n_left = np.uint64(0)
        for i in range(np.uint64(len(items))):
            item = items[i]
            # The item is written to both sides, and only the side that it belongs to grows.
            is_left = np.uint64(goes_left(item, clue))
            items[n_left] = right_side[i - n_left] = item
            n_left += is_left
        rest = items[n_left:]
        for i in range(len(rest)):
            rest[i] = right_side[i]
        return len(items) - len(rest)

    return partition
