"""The column that the caller names as the order of rows in time."""

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.datasets.dataset import FEWEST_PARTS
from cartserve.errors import BadInput, quoted
from cartserve.model.schema import Feature
from cartserve.reports.findings import Finding, Topic
from cartserve.reports.warnings import WarningCode


def check_times(feature: Feature, times: Floats) -> list[Finding]:
    name, is_missing = feature.name, np.isnan(times)
    if feature.is_nominal:
        problem = "must hold dates or numbers, not categories without an order"
    elif (count := len(np.unique(times[~is_missing]))) < FEWEST_PARTS:
        problem = (
            f"has {count} different values, too few dates to split by. It takes {FEWEST_PARTS}"
        )
    elif is_missing.any():
        message = f"{is_missing.sum():,} rows have no {quoted(name)}, and count as the earliest."
        return [
            Finding(
                topic=Topic.MISSING,
                value=None,
                evidence=message,
                column=name,
                warning=WarningCode.MISSING_TIMES,
            )
        ]
    else:
        return []
    raise BadInput(f"The `time` {quoted(name)} {problem}.", field="time", column=name)
