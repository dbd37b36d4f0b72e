"""One step of a row through a split. It has no branch to mispredict."""

from typing import Any

import numpy as np

from cartserve.basics.arrays import Ints
from cartserve.compiled.compiling import helper
from cartserve.model.kernels.layout import HIGH_CODE, IS_CATEGORY, MISSING_LEFT

_NO_CODE = 63


@helper
def _may_go_left(value: float, threshold: float, kind: int) -> int:
    """1 for left. For a category from `HIGH_CODE` up, 1 means only that it may be listed."""
    code = np.int32(min(value, HIGH_CODE) if value >= 0 else _NO_CODE)
    by_code = np.float64(threshold).view(np.int64) >> code & 1
    is_category = np.int64(kind & IS_CATEGORY) >> 1
    is_left = by_code & is_category | np.int64(value <= threshold) & (is_category ^ 1)
    return is_left | np.int64(value != value) & kind & MISSING_LEFT


@helper
def _is_listed(starts: Ints, categories: Ints, node: int, code: float) -> bool:
    low, high = starts[node], starts[node + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if categories[middle] <= code else (low, middle)
    return categories[low] == code


@helper
def goes_left(value: float, split: Any, node: int, starts: Ints, categories: Ints) -> int:
    is_left = _may_go_left(value, split.threshold, np.int64(split.kind))
    if is_left & np.int64(value >= HIGH_CODE) & split.kind >> 1:
        return np.int64(_is_listed(starts, categories, node, value))
    return is_left
