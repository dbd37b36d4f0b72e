"""Whether two sets of counts, in the same bins, differ by more than chance."""

from statistics import NormalDist

import numpy as np

from cartserve.basics.arrays import Floats

_NOTABLE_PSI = 0.1
_FALSE_ALARMS = 0.001
"""The chance that a fresh sample of the same rows is flagged anywhere."""
_MIXED_SHARES = (0, 0.05, 0.15, 0.3, 0.5, 0.75, 1)


def nearest_between(one: list[int], other: list[int], after: Floats) -> Floats:
    """Of the mixtures of two estimates of the counts, the one with the lowest index."""
    start = np.array(one, dtype=np.float64)
    if other == one:
        return start
    step = np.array(other) * (start.sum() / sum(other)) - start
    mixtures: list[Floats] = [start + share * step for share in _MIXED_SHARES]
    return min(mixtures, key=lambda before: stability_index(before, after))


def stability_index(before: Floats, after: Floats) -> float:
    """The population stability index. An empty bin counts as half a row."""
    is_used = (before > 0) | (after > 0)
    old, new = (np.maximum(each[is_used], 0.5) / each.sum() for each in (before, after))
    return float(((new - old) * np.log(new / old)).sum())


def has_drifted(before: Floats, after: Floats, n_compared: int) -> bool:
    """A few rows give a high index by luck alone, so a G-test must agree."""
    counts = np.array([before, after], dtype=np.float64)[:, (before > 0) | (after > 0)]
    freedom = counts.shape[1] - 1
    if not freedom or stability_index(before, after) < _NOTABLE_PSI:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = 2 * (counts * np.log(np.where(counts > 0, counts / expected, 1))).sum()
    # Wilson and Hilferty's approximation of the chi-squared quantile.
    z, variance = NormalDist().inv_cdf(1 - _FALSE_ALARMS / n_compared), 2 / (9 * freedom)
    return bool(statistic > freedom * (1 - variance + z * variance**0.5) ** 3)
