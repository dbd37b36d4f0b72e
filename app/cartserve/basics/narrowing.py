"""Hold a column of doubles in fewer bytes, without changing any, so that it is stored soon.

Codes, counts, days and prices are all small whole numbers once they are scaled.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats

_MOST_PLACES = 6
_FIRST_ROWS = 500


def narrowed(values: Floats) -> tuple[NDArray[Any], int]:
    """Give integers, with their lowest possible value for NaN, and the number of decimal places.

    A column that has no such form comes back as floats, of 32 bits if those hold it exactly.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        first = values[:_FIRST_ROWS]
        places = next((n for n in range(_MOST_PLACES + 1) if _scaled(first, n) is not None), None)
        if places is None or (whole := _scaled(values, places)) is None:
            single = values.astype(np.float32)
            return single if (single == values).all() else values, 0
    largest = max(np.fmax.reduce(whole, initial=0), -np.fmin.reduce(whole, initial=0))
    for kind in (np.int8, np.int16, np.int32):
        if largest <= np.iinfo(kind).max:
            return np.fmax(whole, np.iinfo(kind).min, out=whole).astype(kind), places
    return values, 0


def widened(stored: NDArray[Any], places: int) -> Floats:
    if stored.dtype.kind == "f":
        return stored.astype(np.float64, copy=False)
    return np.where(stored == np.iinfo(stored.dtype).min, np.nan, stored / 10**places)


def _scaled(values: Floats, places: int) -> Floats | None:
    whole: Floats = np.rint(values * 10**places)
    back = whole / 10**places
    return None if (back < values).any() or (back > values).any() else whole
