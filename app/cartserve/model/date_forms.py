"""Read a date or a time from text. Nothing here depends on the machine's locale or zone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache
from math import nan
from typing import NamedTuple

from cartserve.model.clocks import abbreviations_of, zones_by_key
from cartserve.model.date_parts import DAY, HOUR, MONTH_NAMES
from cartserve.model.schema import DateOrder

USUAL_LAST_YEAR = 2068
"""Where nothing says otherwise, a year of two digits is one of the hundred up to this."""

_MONTHS = {
    spelling.lower(): number
    for number, name in enumerate(MONTH_NAMES, 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_PIECES = {
    "Y": r"(?P<year>[0-9]{4})",
    # Only these years, and only padded months, or codes such as 1001-1 would be dates.
    "C": r"(?P<year>(?:19|20)[0-9]{2})",
    "y": r"(?P<year>[0-9]{2})",
    "m": r"(?P<month>[0-9]{1,2})",
    "M": r"(?P<month>[0-9]{2})",
    "N": rf"(?P<month>{'|'.join(_MONTHS)})",
    "d": r"(?P<day>[0-9]{1,2})",
    "D": r"(?P<day>[0-9]{2})",
    "_": r"[-/., ]*",
    "~": r"[-/., ]+",
}


def _compiled(*forms: str) -> list[re.Pattern[str]]:
    return [re.compile("".join(_PIECES.get(sign, sign) for sign in form)) for form in forms]


_IN_ONE_ORDER = _compiled(
    *("Y-m-d", "Y/m/d", r"Y\. ?m\. ?d\.?", "CMD", "C[-/]M", "m/Y"),
    *("Y ?[年년] ?m ?[月월](?: ?d ?[日일])?", "d_N_Y", "d_N_y", "N_d~Y", "N_d~y", "Y_N_d"),
    # Feb-23 is a month, as spreadsheets write it. Feb 23 is a day without its year.
    *("N_Y", "Y_N", "N-y"),
)
_IN_TWO_ORDERS = _compiled(
    *("d-m-Y", "d/m/Y", r"d\. ?m\. ?Y\.?", "d-m-y", "d/m/y"),
    r"D\.M\.y",  # Unpadded, it would take versions such as 1.2.10.
)
_FILLERS = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(?:st|nd|rd|th)\b")

_USUAL_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cst": -6, "cdt": -5, "pst": -8}
"""What these are taken for, unless the column's zone uses them. Other countries have them too."""
_PLACE = re.compile(r"(.*:\d\d[^ (\[]*(?: [ap]m)?) ?[(\[]?([a-z]+/[a-z_/-]+)[)\]]?")
_BEFORE_NOON, _AFTER_NOON = r"a\.?m\.?|오전|上午|午前", r"p\.?m\.?|오후|下午|午後"
_HALF_OF_DAY = f"{_BEFORE_NOON}|{_AFTER_NOON}"
_CLOCK = re.compile(
    rf"(?:(?P<early_half>{_HALF_OF_DAY}) ?)?(?P<hour>[0-9]{{1,2}})"
    r"(?:[:.]|(?=[0-9]{2}))(?P<minute>[0-9]{1,2})"
    r"(?:[:.]?(?P<second>[0-9]{1,2})(?:[.,](?P<fraction>[0-9]+))?)?"
    rf" ?(?P<half>{_HALF_OF_DAY})? ?(?P<zone>z|[a-z]{{3,4}})?"
    r" ?(?:(?P<sign>[+-])(?P<east_hours>[0-9]{1,2}):?(?P<east_minutes>[0-9]{2})?"
    r"(?: ?[(\[][^0-9]+[)\]]| [a-z]{3,4})?)?"  # The zone's name may follow its offset.
)
_CLOCK_STARTS = re.compile(
    r"(?<=\d)t(?=\d{4})"
    r"|(?:(?<=\d)t|,? (?:at )?|(?<=\d{4}):)"
    rf"(?=(?:(?:{_HALF_OF_DAY}) ?)?\d\d?[:.]\d\d(?!\.\d{{4}}))"
)
_YEAR_AFTER_CLOCK = re.compile(r"(.*[a-z] \d\d?)( \d\d:\d\d:\d\d(?: \S+)?)( \d{4})")
_LONE_CLOCK = re.compile(rf"(?:(?:{_HALF_OF_DAY}) ?)?\d\d?(:\d\d|\.\d\d\.\d\d)")
"""Without a date before them, 12.30 and 1230 are numbers."""
_LONGEST = 96
_EPOCH = datetime(1970, 1, 1)


class Reading(NamedTuple):
    """Seconds since 1970, or since midnight, on the clock that the text shows. NaN if invalid."""

    day_first: float = nan
    month_first: float = nan
    offset: float = nan
    """How far that clock is ahead of UTC, if the text says."""
    short_year: float = nan
    """The year's two digits, if it has no more."""


def read_time(
    text: str, time_only: bool, last_year: int = USUAL_LAST_YEAR, zone: str | None = None
) -> Reading:
    """Read lower-case text. A year of two digits is one of the hundred up to `last_year`.

    An abbreviation that the `zone` uses is its own. The offset of a place is left to the caller.
    """
    if len(text) > _LONGEST:
        return Reading()
    text = split_place(text)[0]
    if time_only:
        seconds, offset = _read_clock(text, zone) if _LONE_CLOCK.match(text) else (nan, nan)
        return Reading(seconds, seconds, offset)
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            seconds, east = (
                (moment.replace(tzinfo=None) - _EPOCH).total_seconds(),
                moment.utcoffset(),
            )
            return Reading(seconds, seconds, nan if east is None else east.total_seconds())
    if text[:1].isalpha() and (parts := _YEAR_AFTER_CLOCK.fullmatch(text)):
        text = parts[1] + parts[3] + parts[2]
    day_text, *clock = _CLOCK_STARTS.split(text, maxsplit=1)
    day = _read_day(day_text, last_year)
    if not clock:
        return day
    seconds, offset = _read_clock(clock[0], zone)
    return Reading(day.day_first + seconds, day.month_first + seconds, offset, day.short_year)


def split_place(text: str) -> tuple[str, str | None]:
    """Take the name of a zone, such as europe/paris, off the end of a time."""
    may_have_one = "/" in text and not text[-1].isdigit() and len(text) <= _LONGEST
    found = _PLACE.fullmatch(text) if may_have_one else None
    return (found[1], zone) if found and (zone := zones_by_key().get(found[2])) else (text, None)


def times_among(markers: Iterable[str], time_only: bool, order: DateOrder | None) -> list[float]:
    """Give the moments that these lower-case texts stand for, where each has one reading."""
    moments = set()
    for reading in (read_time(marker, time_only) for marker in markers):
        seconds = reading.month_first if order == "month_first" else reading.day_first
        if seconds == seconds and (order or reading.day_first == reading.month_first):
            moments.add(seconds - (reading.offset if reading.offset == reading.offset else 0))
    return sorted(moments)


@lru_cache(maxsize=1 << 14)
def _read_day(text: str, last_year: int) -> Reading:
    text = _FILLERS.sub("", text)
    for form in (*_IN_TWO_ORDERS, *_IN_ONE_ORDER):
        if found := form.fullmatch(text):
            break
    else:
        return Reading()
    parts = found.groupdict()
    year, short_year, day = int(parts["year"]), nan, int(parts.get("day") or 1)
    month = _MONTHS.get(parts["month"]) or int(parts["month"])
    if len(parts["year"]) == 2:
        year, short_year = last_year - (last_year - year) % 100, year
    as_written = _midnight(year, month, day)
    swapped = _midnight(year, day, month) if found.re in _IN_TWO_ORDERS else as_written
    return Reading(as_written, swapped, nan, short_year)


def _midnight(year: int, month: int, day: int) -> float:
    try:
        return float((date(year, month, day).toordinal() - _EPOCH.toordinal()) * DAY)
    except ValueError:
        return nan


@lru_cache(maxsize=1 << 14)
def _read_clock(text: str, zone: str | None) -> tuple[float, float]:
    """Give the seconds since midnight, and the offset from UTC if the text has one."""
    if not (found := _CLOCK.fullmatch(text)):
        return nan, nan
    hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
    if half := found["half"] or found["early_half"]:
        hour = hour % 12 + 12 * bool(re.fullmatch(_AFTER_NOON, half)) if hour <= 12 else 24
    east_hours, east_minutes = int(found["east_hours"] or 0), int(found["east_minutes"] or 0)
    if max(hour, east_hours) > 23 or max(minute, second, east_minutes) > 59:
        return nan, nan
    offset = _offset_of(found["zone"], zone) if found["zone"] else nan
    if offset is None:
        return nan, nan
    if found["sign"]:
        offset = (east_hours * HOUR + east_minutes * 60) * (-1 if found["sign"] == "-" else 1)
    fraction = float(f"0.{(found['fraction'] or '0')[:6]}")
    return hour * HOUR + minute * 60 + second + fraction, offset


def _offset_of(abbreviation: str, zone: str | None) -> float | None:
    """NaN where a time must stay as it is written. None where it cannot be read."""
    if zone is not None and (own := abbreviations_of(zone).get(abbreviation)) is not None:
        return own
    if abbreviation in _USUAL_HOURS:
        return _USUAL_HOURS[abbreviation] * HOUR
    meanings = _meanings().get(abbreviation, set())
    if len(meanings) == 1:
        return min(meanings)
    return nan if meanings and zone is None else None


@cache
def _meanings() -> dict[str, set[int]]:
    """Give the offsets that each abbreviation has somewhere."""
    meanings = defaultdict(set)
    for zone in zones_by_key().values():
        for abbreviation, offset in abbreviations_of(zone).items():
            meanings[abbreviation].add(offset)
    return dict(meanings)
