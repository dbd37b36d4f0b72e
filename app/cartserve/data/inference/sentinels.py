"""Numbers such as -999 that stand in for a missing value."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.basics.labels import label_text
from cartserve.errors import listed, quoted
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode

_SENTINEL = re.compile(r"-9+8?|9{3,}8?|-[1-9]00+")
_NEAREST_VALUES = 11
_STEPS_APART = 5
"""A sentinel lies this many times further from the nearest values than those do from each other."""
_BEYOND_A_TOP_CODE = 5
"""A top code caps a scale, so it is at most this many times the highest real value."""


@dataclass(frozen=True)
class Sentinel:
    """A number that is read as missing, and the columns that hold it."""

    number: float
    column_names: list[str]

    def finding(self) -> Finding:
        names = self.column_names
        message = (
            f"{label_text(self.number)} lies far from the other values of {listed(names)}, and is "
            "read as missing. To keep it as a value, set `guess_missing` to false."
        )
        if not names:
            message = f"{label_text(self.number)} is read as missing, as in the earlier model."
        column = names[0] if len(names) == 1 else None
        return Finding(
            topic=Topic.MISSING,
            value=self.number,
            evidence=message,
            column=column,
            warning=WarningCode.READ_AS_MISSING,
        )


def find_sentinel(values: Floats) -> float | None:
    """A round number at one end of the column, far from its other values."""
    for end in filter(
        looks_like_one, (float(np.fmin.reduce(values)), float(np.fmax.reduce(values)))
    ):
        is_repeated = np.count_nonzero(values == end) > 1
        if (is_repeated or "999" in label_text(end)) and stands_out(end, values):
            return end
    return None


def looks_like_one(number: float) -> bool:
    return (number < 0 or number >= 999) and bool(_SENTINEL.fullmatch(label_text(number)))


def stands_out(number: float, values: Floats) -> bool:
    """Whether it lies, or would lie, far beyond one end of the column's other values."""
    others = values[(values != number) & ~np.isnan(values)]
    if not len(others) or others.min() < number < others.max():
        return False
    distances = np.unique(np.abs(others - number))[:_NEAREST_VALUES]
    if len(distances) < 2:
        return False
    return bool(distances[0] > max(abs(number) / 2, _STEPS_APART * np.median(np.diff(distances))))


def may_be_top_code(number: float, values: Floats) -> bool:
    return bool(0 < number <= _BEYOND_A_TOP_CODE * np.nanmax(values[values != number]))


def shared_sentinels(found: Iterable[float | None]) -> list[float]:
    """Those that stand out in several columns."""
    counts = Counter(number for number in found if number is not None)
    return sorted(number for number, count in counts.items() if count > 1)


def kept_as_number(column_name: str, number: float, values: Floats) -> Finding:
    message = (
        f"{quoted(column_name)} holds {label_text(number)} in "
        f"{np.count_nonzero(values == number):,} rows, far from its other values. If it stands "
        "for missing, list it in `missing_values`."
    )
    return Finding(
        topic=Topic.NOT_MISSING,
        value=number,
        evidence=message,
        column=column_name,
        warning=WarningCode.LIKELY_MISSING_VALUE,
    )
