"""Short thresholds for people, which part the training rows just as the exact ones do."""

import numpy as np

from cartserve.model.arrays import Floats
from cartserve.model.schema import Feature
from cartserve.model.tree import Tree
from cartserve.training.growing.sorted_columns import Dataset

_TIME_STEPS = (86_400, 3_600, 60, 1)


def shown_thresholds(tree: Tree, data: Dataset, features: list[Feature]) -> Floats:
    shown = tree.threshold.copy()
    cuts = np.flatnonzero(np.isfinite(shown))
    for column in np.unique(tree.feature[cuts]).tolist():
        nodes, values = cuts[tree.feature[cuts] == column], data.sorted_values(column)
        above = values.searchsorted(shown[nodes], side="right")
        shorten = _round_times if features[column].type == "datetime" else _round_numbers
        shown[nodes] = shorten(shown[nodes], values[above - 1], values[above])
    return shown


def _round_numbers(exact: Floats, low: Floats, high: Floats) -> Floats:
    """The fewest digits strictly between the neighbours, so that 17.5 stays 17.5."""
    size = np.maximum(np.abs(low), np.abs(high))
    shown, first_digit = exact.copy(), np.floor(np.log10(size))
    todo = np.flatnonzero((size > 1e-15) & (size < 1e22))
    for digits in range(16):
        places = digits - first_digit[todo]
        # Dividing by an exact power of ten gives the double nearest to the short decimal.
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        short = np.round(exact[todo] * up / down) * down / up + 0.0
        fits = (low[todo] < short) & (short < high[todo])
        shown[todo[fits]] = short[fits]
        if fits.all():
            break
        todo = todo[~fits]
    return shown


def _round_times(exact: Floats, low: Floats, high: Floats) -> Floats:
    shown = exact
    for step in reversed(_TIME_STEPS):
        short = np.floor(exact / step) * step
        shown = np.where((low <= short) & (short < high), short, shown)
    return shown
