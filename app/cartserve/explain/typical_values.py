"""Values like a column's in training, from the coarse bins that a model keeps of it."""

import numpy as np

from cartserve.basics.arrays import Floats, offsets
from cartserve.model.schema import Feature
from cartserve.reports.profile import Bins


def quantiles_of(feature: Feature, bins: Bins | None, shares: Floats) -> Floats:
    """Of the numbers or dates that are present, as though they were spread evenly in each bin."""
    low, high = feature.low or 0.0, feature.high or 0.0
    if bins is None or bins.levels or not any(bins.counts[:-1]):
        return low + shares * (high - low)
    ends, passed = np.array([low, *bins.edges, high]), offsets(np.array(bins.counts[:-1]))
    wanted = np.maximum(shares * passed[-1], 1e-9)
    own = passed.searchsorted(wanted) - 1
    starts, stops = ends[own], ends[own + 1]
    values = starts + (wanted - passed[own]) / (passed[own + 1] - passed[own]) * (stops - starts)
    # A bin holds its upper end and not its lower one, and may be just that wide.
    inside: Floats = np.minimum(np.maximum(values, np.nextafter(starts, np.inf)), stops)
    return np.where(shares > 0, inside, low)


def typical_values(feature: Feature, bins: Bins | None, count: int) -> Floats:
    """So many values in order, with gaps last, each standing for as many training rows."""
    shares = (np.arange(count) + 0.5) / count
    present = 1 - bins.counts[-1] / sum(bins.counts) if bins else 1.0
    shares = shares[shares < present] / (present or 1)
    if feature.type != "category":
        values = quantiles_of(feature, bins, shares)
    else:
        counts = np.ones(max(1, len(feature.categories)))
        if bins is not None:
            own = {
                code: n
                for code, n in zip(bins.levels, bins.counts, strict=False)
                if code < len(counts)
            }
            counts *= bins.counts[-2] / max(1, len(counts) - len(own))
            counts[list(own)] = list(own.values())
        values = counts.cumsum().searchsorted(shares * counts.sum()).astype(np.float64)
    return np.pad(values, (0, count - len(values)), constant_values=np.nan)
