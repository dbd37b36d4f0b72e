"""The ways to write a date or a time, as lists of formats for `strptime`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from math import nan

from cartserve.model.schema import DateOrder

_IN_ONE_ORDER = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%Y年%m月"),
    *(
        form.replace("%b", month)
        for form in ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%b %Y", "%Y %b")
        for month in ("%b", "%B")
    ),
    *("%b-%y", "%B-%y"),
]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "-/." for year in ("%Y", "%y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "-/." for year in ("%Y", "%y")]
_ONLY_IF_PADDED = {"%Y%m%d", "%Y-%m", "%Y/%m", "%d.%m.%y", "%m.%d.%y"}
"""Otherwise these would take codes and versions, such as 1001-1 and 1.2.10."""
_CLOCKS = [
    *("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H.%M.%S", "%H.%M"),
    *("%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%f%p", "%I.%M.%S%p", "%I.%M%p"),
]

_CLOCK_STARTS = re.compile(
    r"(?<=\d)t(?=\d{4})|(?:(?<=\d)t|,? |(?<=\d{4}):)(?=\d\d?[:.]\d\d(?!\.\d{4}))"
)
_PLAIN_CLOCK = re.compile("([01][0-9]|2[0-3])(:[0-5][0-9]){1,2}")
_LONE_CLOCK = re.compile(r"\d\d?(:\d\d|\.\d\d\.\d\d)")
"""Without a date before them, 12.30 and 1230 are numbers."""
_ZONE = re.compile(r"(?:z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?$")
_FILLERS = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b"
)
_WORD_OR_NUMBER = re.compile(r"[a-z]+|[0-9]+|[^-/., ]")
_LONGEST = 64
_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400
_NO_TIME = (nan, nan)


def _shape(text: str) -> str:
    """Only the formats of a text's own shape are tried, since each try is slow."""
    return re.sub("[0-9]+", "9", re.sub("[a-zA-Z]+", "a", text))


def _by_shape(forms: list[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for form in forms:
        found[_shape(datetime(2023, 11, 22).strftime(form))].append(form)
    return dict(found)


_DATE_FORMS = [_by_shape(_IN_ONE_ORDER + order) for order in (_DAY_FIRST, _MONTH_FIRST)]
_CLOCK_FORMS = _by_shape(_CLOCKS)


def read_time(text: str, time_only: bool) -> tuple[float, float]:
    """Lower-case text as seconds, with the day first and with the month first. NaN if invalid."""
    if len(text) > _LONGEST:
        return _NO_TIME
    if time_only:
        seconds = _clock_seconds(text) % _DAY if _LONE_CLOCK.match(text) else nan
        return seconds, seconds
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return seconds, seconds
    day, *clock = _CLOCK_STARTS.split(text, maxsplit=1)
    day_first, month_first = _day_seconds(day)
    seconds = _clock_seconds(clock[0]) if clock else 0
    return day_first + seconds, month_first + seconds


def times_among(markers: Iterable[str], time_only: bool, order: DateOrder | None) -> list[float]:
    """The moments that these lower-case texts stand for, where each has one reading."""
    readings = (read_time(marker, time_only) for marker in markers)
    if order is None:
        return sorted(
            {day_first for day_first, month_first in readings if day_first == month_first}
        )
    chosen = (each[order == "month_first"] for each in readings)
    return sorted({seconds for seconds in chosen if seconds == seconds})


@lru_cache(maxsize=1 << 14)
def _day_seconds(text: str) -> tuple[float, float]:
    text = _FILLERS.sub("", text)
    # Feb-23 is a month, as spreadsheets write it. Feb 23 is a day without its year.
    if re.search("[a-z]", text) and not re.fullmatch(r"[a-z]+-\d\d", text):
        text = " ".join(_WORD_OR_NUMBER.findall(text))
    day_first, month_first = (_parse(text, forms) for forms in _DATE_FORMS)
    return _since(day_first, _EPOCH), _since(month_first, _EPOCH)


@lru_cache(maxsize=1 << 14)
def _clock_seconds(text: str) -> float:
    if _PLAIN_CLOCK.fullmatch(text):  # By far the commonest, and `strptime` is slow.
        return int(text[:2]) * 3600.0 + int(text[3:5]) * 60 + int(text[6:] or 0)
    text = text.replace(" ", "").replace(",", ".")
    zone = _ZONE.search(text)
    assert zone is not None  # It can be empty.
    text = re.sub(r"(?<=\.[0-9]{6})[0-9]+", "", text[: zone.start()])
    try:
        east = time.fromisoformat(f"00:00{zone[1] or 'Z'}").utcoffset()
        clock = _parse(text, _CLOCK_FORMS) or datetime.combine(_EPOCH, time.fromisoformat(text))
    except ValueError:
        return nan
    midnight = datetime.combine(clock, time(), clock.tzinfo)
    return _since(clock, midnight) - (east.total_seconds() if east else 0)


def _parse(text: str, forms_by_shape: dict[str, list[str]]) -> datetime | None:
    for form in forms_by_shape.get(_shape(text), ()):
        with suppress(ValueError):
            moment = datetime.strptime(text, form)
            is_padded = 1900 <= moment.year < 2100 and moment.strftime(form) == text
            if is_padded or form not in _ONLY_IF_PADDED:
                return moment
    return None


def _since(moment: datetime | None, start: datetime) -> float:
    return nan if moment is None else (moment - start).total_seconds()
