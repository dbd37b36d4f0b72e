"""Short numbers for people to read."""

import numpy as np

from cartserve.basics.arrays import Floats


def rounded(value: float) -> float:
    """Short enough for a caller to read, and to send back."""
    return float(f"{value:.4g}")


_MOST_DIGITS = 16
_HAIR = 1e-6
"""As a share of the gap between the neighbours."""
_SMALLEST_SHORTENED, _LARGEST_SHORTENED = 1e-15, 1e22
"""Beyond these, powers of ten are not exact."""


def round_numbers(exact: Floats, low: Floats, high: Floats) -> Floats:
    """The fewest digits strictly between the neighbours, so that 17.5 stays 17.5."""
    size = np.maximum(np.abs(low), np.abs(high))
    shown, first_digit = exact.copy(), np.floor(np.log10(size))
    todo = np.flatnonzero((size > _SMALLEST_SHORTENED) & (size < _LARGEST_SHORTENED))
    hair = _HAIR * (high / 2 - low / 2)
    is_by_low, is_by_high = exact <= low + hair, exact >= high - hair
    for digits in range(_MOST_DIGITS):
        decimals = digits - first_digit[todo]
        # Dividing by an exact power of ten gives the double nearest to the short decimal.
        up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
        steps = np.round(exact[todo] * up / down)
        # A threshold can lie a hair from a value that another node holds, such as 19.3.
        steps -= is_by_high[todo] & (steps * down / up >= high[todo])
        short = steps * down / up + 0.0
        fits = ((low[todo] < short) | (is_by_low[todo] & (low[todo] == short))) & (
            short < high[todo]
        )
        shown[todo[fits]] = short[fits]
        if fits.all():
            break
        todo = todo[~fits]
    return shown
