"""Thresholds for people, where the training values beside them are not known."""

from decimal import Decimal
from math import isfinite, ulp

_TRUSTED_DIGITS, _NOISY_UNITS = 12, 2


def without_noise(bound: float) -> float:
    """A midpoint such as 19.299999999999997 as 19.2999, which 19.3 lies above just as well."""
    short = Decimal(f"{bound:.{_TRUSTED_DIGITS}g}")
    if not isfinite(bound) or abs(float(short) - bound) > _NOISY_UNITS * ulp(bound):
        return bound
    if float(short) <= bound:
        return float(short)
    last_place = min(int(short.normalize().as_tuple().exponent), short.adjusted() - 2)
    return float(short - Decimal(1).scaleb(last_place - 3))
