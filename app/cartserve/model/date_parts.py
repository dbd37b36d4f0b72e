"""A date's weekday, week, month and hour, as features that a tree can split on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cartserve.model.schema import DatePart, Feature

HOUR, DAY = 3_600, 86_400
MONTH_NAMES = (
    "January February March April May June July August September October November December"
).split()
_LEVELS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),
    "month": MONTH_NAMES,
}
_RANGES = {"hour": (0, 23), "week": (1, 53)}
_DAYS_SINCE_YEAR_1, _DAYS_SINCE_MARCH_OF_YEAR_0 = 719_162, 719_468
"""On 1970-01-01, which was a Thursday."""


def part_feature(date_name: str, part: DatePart) -> Feature:
    if part in _RANGES:
        low, high = _RANGES[part]
        return Feature(name=date_name, type="number", whole=True, low=low, high=high, part=part)
    return Feature(name=date_name, type="category", categories=_LEVELS[part], part=part)


def all_values_of(part: DatePart) -> range:
    low, high = _RANGES.get(part) or (0, len(_LEVELS[part]) - 1)
    return range(low, high + 1)


def part_values(part: DatePart, seconds: Any, floor: Callable[[Any], Any] = np.floor) -> Any:
    """A week has its ISO number, and the other parts count from 0.

    It takes only arithmetic, so that SQL and an ONNX graph can be traced from it.
    """

    def modulo(number: Any, divisor: int) -> Any:
        return number - floor(number / divisor) * divisor

    def day_of_year(days: Any) -> Any:
        """The days count from the start of 400 years, of which each fourth may be a leap year."""
        day_of_era = modulo(days, 146_097)
        leap_days = (
            floor(day_of_era / 1_460) - floor(day_of_era / 36_524) + floor(day_of_era / 146_096)
        )
        year = floor((day_of_era - leap_days) / 365)
        return day_of_era - (year * 365 + floor(year / 4) - floor(year / 100))

    if part == "hour":
        return modulo(floor(seconds / HOUR), 24)
    days = floor(seconds / DAY)
    if part == "weekday":
        return modulo(days + 3, 7)
    if part == "week":  # It belongs to the year of its Thursday.
        return floor(day_of_year(floor((days + 3) / 7) * 7 + _DAYS_SINCE_YEAR_1) / 7) + 1
    # In years that start in March, a leap day comes last.
    return modulo(floor((day_of_year(days + _DAYS_SINCE_MARCH_OF_YEAR_0) * 5 + 2) / 153) + 2, 12)


def calendar_order(texts: Sequence[str]) -> list[int] | None:
    """Each text's place in the week or the year, if all name weekdays or months in English."""
    for names in _LEVELS.values():
        places = {form.lower(): i for i, name in enumerate(names) for form in (name, name[:3])}
        if all(text.lower() in places for text in texts):
            return [places[text.lower()] for text in texts]
    return None
