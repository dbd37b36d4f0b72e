"""A date's weekday, month and hour, as features that a tree can split on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cartserve.basics.arrays import Floats
from cartserve.model.schema import DatePart, Feature

HOUR, DAY = 3_600, 86_400
MONTH_NAMES = (
    "January February March April May June July August September October November December"
).split()
_LEVELS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),
    "month": MONTH_NAMES,
}


def part_feature(date_name: str, part: DatePart) -> Feature:
    if part == "hour":
        return Feature(name=date_name, type="number", whole=True, low=0, high=23, part=part)
    return Feature(name=date_name, type="category", categories=_LEVELS[part], part=part)


def part_values(part: DatePart, seconds: Any, floor: Callable[[Any], Any] = np.floor) -> Any:
    """Each counts from 0. It takes only arithmetic, so that an ONNX graph can be traced from it."""

    def modulo(number: Any, divisor: int) -> Any:
        return number - floor(number / divisor) * divisor

    if part == "hour":
        return modulo(floor(seconds / HOUR), 24)
    days = floor(seconds / DAY)
    if part == "weekday":
        return modulo(days + 3, 7)  # 1970-01-01 was a Thursday.
    # The calendar repeats after 400 years. In years that start in March, a leap day comes last.
    day_of_era = modulo(days + 719_468, 146_097)
    leap_days = floor(day_of_era / 1_460) - floor(day_of_era / 36_524) + floor(day_of_era / 146_096)
    year = floor((day_of_era - leap_days) / 365)
    day_of_year = day_of_era - (year * 365 + floor(year / 4) - floor(year / 100))
    return modulo(floor((day_of_year * 5 + 2) / 153) + 2, 12)


def split_matrix(matrix: Floats, features: Sequence[Feature], columns: Sequence[int]) -> Floats:
    """A column for each feature: one of `columns` of the matrix, or its date part."""
    result = np.empty((len(matrix), len(features)), order="F")
    for place, (feature, column) in enumerate(zip(features, columns, strict=True)):
        values = matrix[:, column]
        result[:, place] = values if feature.part is None else part_values(feature.part, values)
    return result


def calendar_order(texts: Sequence[str]) -> list[int] | None:
    """Each text's place in the week or the year, if all name weekdays or months in English."""
    for names in _LEVELS.values():
        places = {form.lower(): i for i, name in enumerate(names) for form in (name, name[:3])}
        if all(text.lower() in places for text in texts):
            return [places[text.lower()] for text in texts]
    return None
