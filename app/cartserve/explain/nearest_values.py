"""The value to suggest for a feature: just inside a region, and as round as it can be."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from cartserve.explain.regions import Region
from cartserve.model.schema import Feature

_EXACT = Context(prec=1000)
_FINER_STEPS = 20


def span_of(feature: Feature) -> float:
    if feature.ordered:
        return max(1, len(feature.categories) - 1)
    return min((feature.high or 0.0) - (feature.low or 0.0), 1e308) or 1.0


def nearest_value(
    feature: Feature, region: Region, current: float, sentinels: Collection[float]
) -> float | None:
    """Within the training range. NaN if only a gap lies in the region, None if nothing does."""
    options: Iterator[float]
    if not region.present:
        options = iter(())
    elif feature.type == "category":
        codes = range(len(feature.categories)) if region.only is None else sorted(region.only)
        options = map(float, reversed(codes) if current > region.high else codes)
    else:
        # Inside the shown bounds too, so that the value meets the condition beside it.
        low, high = max(region.low, region.shown_low), min(region.high, region.shown_high)
        region = replace(region, low=low, high=high) if low < high else region
        options = (
            x
            for x in _round_values(feature, region, current)
            if x not in sentinels and _is_in_range(feature, x)
        )
    found = next((value for value in options if value in region), None)
    return math.nan if found is None and region.missing else found


def _is_in_range(feature: Feature, value: float) -> bool:
    return feature.low is None or feature.high is None or feature.low <= value <= feature.high


def _round_values(feature: Feature, region: Region, current: float) -> Iterator[float]:
    """Values just inside the nearer bound, from round ones to exact ones."""
    rising = current <= region.low
    edge = region.low if rising else min(current, region.high)
    if math.isinf(edge):
        return  # No value lies beyond this side of the region.
    if feature.type == "datetime":
        steps = [Decimal(step) for step in ("86400", "60", "1", "0.001", "0.000001")]
        steps = steps[0 if feature.whole else 1 :]
    else:
        # One outlier can make the range far too coarse a measure.
        scale = min(span_of(feature), 100 * abs(edge) or math.inf)
        first = 0 if feature.whole else math.floor(math.log10(scale)) - 3
        steps = [Decimal(f"1e{first - finer}") for finer in range(_FINER_STEPS)]
    for step in steps:
        count = _EXACT.divide(Decimal(repr(edge)), step).to_integral_value(ROUND_FLOOR)
        value = float(_EXACT.multiply(_EXACT.add(count, rising), step))
        if math.isfinite(value) and not (feature.time_only and not 0 <= value < 86_400):
            yield value
    if feature.type == "number":
        yield float(np.nextafter(edge, np.inf)) if rising else edge
