"""A float32 counts as the decimal that it shows, so 0.1 is the double 0.1, as it is in a file."""

import numpy as np
from numpy.typing import NDArray

from cartserve.basics.arrays import Floats

_BLOCK = 1 << 14
"""So many stay in the cache from one step to the next."""
_FIRST_DECADE = np.floor((np.arange(256) - 127) * np.log10(2)).astype(np.int64)
"""By a float32's exponent bits, the power of ten of its first digit, or of the second."""
_EXACT_POWERS = 22
_FIRST_PLACES = 5 - _FIRST_DECADE
_POWERS = 10.0 ** np.arange(_EXACT_POWERS + 1)


def shown_decimals(numbers: NDArray[np.float32]) -> Floats:
    """Give the shortest decimal that rounds to each number, without printing it."""
    result = np.empty(len(numbers))
    with np.errstate(all="ignore"):
        for start in range(0, len(numbers), _BLOCK):
            result[start : start + _BLOCK] = _shortest(numbers[start : start + _BLOCK])
    return result


def _shortest(numbers: NDArray[np.float32]) -> Floats:
    """Round to 6 or 7 digits, then to more, until the decimal leads back to the number."""
    bits, exact = numbers.view(np.uint32), numbers.astype(np.float64)
    places = _FIRST_PLACES.take((bits >> 23) & 0xFF)
    shown = exact
    for more in (3, 2, 1, 0, -1):  # The shortest that will do comes last, and so stays.
        up, down = (
            _POWERS.take(places + more, mode="clip"),
            _POWERS.take(-places - more, mode="clip"),
        )
        rounded = np.rint(exact * up / down) * down / up
        shown = np.where(rounded.astype(np.float32) == numbers, rounded, shown)
    # Doubles hold only some powers of ten exactly, and a power of two has a lopsided neighbourhood.
    is_hard = (np.abs(places) > _EXACT_POWERS // 2) | ((bits << 9 == 0) & (shown != exact))
    hard = np.flatnonzero(is_hard & np.isfinite(numbers) & (numbers != 0))
    shown[hard] = numbers[hard].astype(str).astype(np.float64)
    return shown
