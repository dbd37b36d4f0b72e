"""Numbers such as -999 that stand in for a missing value."""

import re

import numpy as np

from cartserve.data.table import Column
from cartserve.errors import quoted
from cartserve.model.arrays import Floats
from cartserve.model.report import Notice
from cartserve.model.schema import label_text

_STAND_IN = re.compile(r"-9+8?|9{3,}8?|-[1-9]00+")
_NEAREST_VALUES = 11
_STEPS_APART = 5
"""A stand-in lies this many times further from the nearest values than those do from each other."""


def likely_stand_in(column: Column, values: Floats) -> Notice | None:
    """A round number at one end of the column, far from its other values."""
    for end in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        text = label_text(end)
        if not _STAND_IN.fullmatch(text):
            continue
        count = int((values == end).sum())
        others = values[(values != end) & ~np.isnan(values)]
        distances = np.unique(np.abs(others - end))[:_NEAREST_VALUES]
        if len(distances) < 2 or (count == 1 and "999" not in text):
            continue
        if distances[0] > max(abs(end) / 2, _STEPS_APART * np.median(np.diff(distances))):
            return column.notice(
                "likely_missing_value",
                f"{quoted(column.name)} holds {text} in {count:,} rows, far from its other "
                "values. If it stands for missing, list it in `missing_values`.",
            )
    return None
