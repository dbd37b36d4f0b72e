"""Conditions on a date together with its weekday, month or hour, and the times that meet them."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cartserve.basics.arrays import Flags, Floats
from cartserve.explain.regions import Region
from cartserve.model.date_parts import DAY, HOUR, part_values
from cartserve.model.schema import DatePart, Feature

_MOST_TIMES = 100_000
"""Of a longer training period, only the end is searched."""


class Calendar:
    def __init__(self, date: Feature, region: Region, parts: Mapping[DatePart, Region]) -> None:
        self._date, self._region = date, region
        self._takes_missing = region.missing and all(each.missing for each in parts.values())
        self._levels = {
            part: [level for level in range(24) if level in each] for part, each in parts.items()
        }

    def met_by(self, times: Floats) -> Flags:
        is_met = (self._region.low < times) & (times <= self._region.high) & self._region.present
        for part, levels in self._levels.items():
            is_met &= np.isin(part_values(part, times), levels)
        return np.where(np.isnan(times), self._takes_missing, is_met)

    def nearest(self, times: Floats, direction: int) -> Floats:
        """With a `direction`, only later or only earlier ones. Infinite where there is none."""
        if not len(options := self._options):
            return np.full(len(times), math.nan if self._takes_missing else math.inf)
        is_missing, padded = np.isnan(times), np.concatenate([[math.inf], options, [math.inf]])
        places = options.searchsorted(times)
        earlier, later = padded[places], padded[places + 1]
        takes_later = abs(later - times) < abs(earlier - times) if not direction else direction > 0
        return np.where(is_missing, options[-1], np.where(takes_later, later, earlier))

    @cached_property
    def _options(self) -> Floats:
        """Whole days or hours within the training range, rising."""
        date, step = self._date, DAY if self._date.whole else HOUR
        first = max(date.low or 0.0, self._region.low, self._region.shown_low + 1e-3) / step
        last = min(date.high or 0.0, self._region.high, self._region.shown_high) / step
        times = (
            np.arange(max(math.ceil(first), int(last) - _MOST_TIMES), math.floor(last) + 1.0) * step
        )
        return times[self.met_by(times)]
