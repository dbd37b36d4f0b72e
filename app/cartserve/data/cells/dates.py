"""Cells to times: seconds since 1970-01-01 UTC or, for a time of day, since midnight."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import nan

import numpy as np

from cartserve.data.cells.missing import Missing
from cartserve.data.table import Column
from cartserve.model.arrays import Floats, Ints
from cartserve.model.schema import DateOrder, label_text, name_key

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_CLOCK = (
    r"(?P<hour>\d{1,2})(?P<colon>[:.])(?P<minute>\d\d)(?:(?P=colon)(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<east>[+-]\d\d):?(?P<east_minutes>\d\d)?)?"
)
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{day}(?:(?:t|,? ){_CLOCK})?", re.A)
    for day in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d{1,2})(?P=mark)(?P<day>\d{1,2})",
        # 1.2.10 is a version, not a date.
        rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)"
        rf"(?P<one>\d{{1,2}})(?P<mark>[-/.])(?P<two>\d{{1,2}})(?P=mark){_YEAR}",
        rf"{_DAY}\.?[-/ ]?(?P<month>[a-z]{{3,9}})\.?,?[-/ ]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
    )
]
_TIME = re.compile(_CLOCK, re.A)
_EPOCH = date(1970, 1, 1)
_CENTURY_PIVOT = 69
_PROOFS_TO_OVERRULE = 3
_NO_TIME = (nan, nan)


@dataclass(frozen=True, eq=False)
class Times:
    """`values` has NaN for missing cells, and for `words`: those that are no time."""

    values: Floats
    words: Ints
    order: DateOrder | None
    two_ways: int | None

    def checked(self, column: Column, kind: str = "a date", remedy: str = "") -> Floats:
        if len(self.words):
            order = f" with the {self.order.replace('_', ' ')}" if self.order else ""
            raise column.refuse_word(int(self.words[0]), kind + order, remedy)
        if self.two_ways is not None:
            raise column.refuse(
                self.two_ways,
                "is ambiguous: the day or the month could come first. "
                'Set `date_order` to "day_first" or "month_first".',
            )
        return self.values


def scan_times(
    column: Column,
    missing: Missing,
    time_only: bool,
    order: DateOrder | None,
    learned: DateOrder | None = None,
) -> Times:
    """`order` is the caller's word. `learned`, from training, stands unless clearly wrong."""
    cells, cell_of_row = column.distinct
    texts = ["" if cell is None else name_key(label_text(cell)) for cell in cells]
    blank = np.array([text in missing.among_numbers for text in texts])
    readings = np.array([read_time(text, time_only) for text in texts])
    readings[blank] = nan
    valid = ~np.isnan(readings)
    day_proofs, month_proofs = (valid & ~valid[:, ::-1]).sum(axis=0)
    doubtful = valid.all(axis=1) & (readings[:, 0] != readings[:, 1])
    if order is None:
        # One mistyped date must not turn the other rows' days into months.
        needed = _PROOFS_TO_OVERRULE if learned and doubtful.any() else 1
        order = learned
        if max(day_proofs, month_proofs) >= needed:
            order = "day_first" if day_proofs >= month_proofs else "month_first"
    side = int(order == "month_first")
    unsettled = order is None and doubtful.any()
    return Times(
        values=readings[cell_of_row, side],
        words=np.flatnonzero((~valid[:, side] & ~blank)[cell_of_row]),
        order=order if day_proofs or month_proofs or doubtful.any() else None,
        two_ways=column.first_row_with(int(doubtful.argmax())) if unsettled else None,
    )


def read_time(text: str, time_only: bool) -> tuple[float, float]:
    """Lower-case text as seconds, with the day first and with the month first. NaN if invalid."""
    if time_only:
        found = _TIME.fullmatch(text)
        if not found or (found["colon"] == "." and not found["second"]):
            return _NO_TIME
        seconds = _clock_seconds(found.groupdict()) % 86_400
        return seconds, seconds
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return seconds, seconds
    for form in _DATES:
        if found := form.fullmatch(text):
            parts = found.groupdict()
            clock = _clock_seconds(parts) if parts["hour"] else 0
            if "one" in parts:
                one, two, year = parts["one"], parts["two"], parts["year"]
                return _day_seconds(year, two, one) + clock, _day_seconds(year, one, two) + clock
            seconds = _day_seconds(parts["year"], parts["month"], parts.get("day", "1")) + clock
            return seconds, seconds
    return _NO_TIME


def _day_seconds(year: str, month: str, day: str) -> float:
    century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_PIVOT else 2000
    try:
        when = date(century + int(year), _MONTH_NUMBER.get(month) or int(month), int(day))
    except ValueError:
        return nan
    return (when - _EPOCH).days * 86_400.0


def _clock_seconds(parts: dict[str, str]) -> float:
    hour, minute = int(parts["hour"]), int(parts["minute"])
    second = round(float((parts["second"] or "0").replace(",", ".")), 6)
    if hour > (12 if parts["half"] else 23) or minute > 59 or second >= 61:
        return nan
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    if east := parts["east"]:
        hour -= int(east)
        minute -= int(east[0] + (parts["east_minutes"] or "0"))
    return hour * 3600 + minute * 60 + second
