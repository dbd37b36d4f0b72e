"""Short numbers for people to read."""

import math
from decimal import Decimal
from math import isfinite, ulp
from typing import TypeVar

import numpy as np

from cartserve.basics.arrays import Floats

Value = TypeVar("Value", float, Floats)
_TRUSTED_DIGITS, _NOISY_UNITS = 12, 2


def rounded(value: float) -> float:
    """Short enough for a caller to read, and to send back."""
    return float(f"{value:.4g}")


_MOST_DIGITS = 16
_HAIR = 1e-6
"""As a share of the gap between the neighbours."""
_SMALLEST_SHORTENED, _LARGEST_SHORTENED = 1e-15, 1e22
"""Beyond these, powers of ten are not exact."""
_TIME_STEPS = (86_400, 3_600, 60, 1)


def midpoint(below: Value, above: Value) -> Value:
    """Give the threshold between two values, or between each pair of two arrays.

    Neighbouring doubles have no midpoint, so there it is the lower. Adding 0.0 makes -0.0 into 0.0.
    """
    middle = below / 2 + above / 2
    is_between = (below <= middle) & (middle < above)
    threshold: Value = middle * is_between + below * (1 - is_between) + 0.0
    return threshold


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


def round_times(exact: Floats, low: Floats, high: Floats) -> Floats:
    """The start of the day, hour, minute or second, whichever is longest and still between."""
    shown = exact
    for step in reversed(_TIME_STEPS):
        short = np.floor(exact / step) * step
        shown = np.where((low <= short) & (short < high), short, shown)
    return shown


def is_rounding_of(shown: float, exact: float, is_time: bool) -> bool:
    """Whether some neighbours would make `round_times` or `round_numbers` give this."""
    if shown in (0, exact):
        return True
    if is_time:
        return any(exact // step * step == shown for step in _TIME_STEPS)
    last_place = Decimal(1).scaleb(int(Decimal(repr(shown)).normalize().as_tuple().exponent))
    steps = (exact - shown) / (float(last_place) or math.inf)
    # A threshold that lies a hair below a row's value is rounded down.
    has_hair = float(f"{exact:.12g}") != exact
    return -0.501 < steps < (1.001 if has_hair else 0.501)


def without_noise(bound: float) -> float:
    """A midpoint such as 19.299999999999997 as 19.2999, which 19.3 lies above just as well."""
    short = Decimal(f"{bound:.{_TRUSTED_DIGITS}g}")
    if not isfinite(bound) or abs(float(short) - bound) > _NOISY_UNITS * ulp(bound):
        return bound
    if float(short) <= bound:
        return float(short)
    last_place = min(int(short.normalize().as_tuple().exponent), short.adjusted() - 2)
    return float(short - Decimal(1).scaleb(last_place - 3))
