"""The clock on which a model reads a column of times."""

from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cartserve.basics.arrays import Flags, Floats
from cartserve.basics.frozen import Frozen

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (int((datetime(year, 1, 1) - _EPOCH).total_seconds()) for year in (1900, 2100))
_EVER = 10**12
_STEP = 6 * 86_400
"""No zone has changed its offset and changed it back in less time."""


def is_zone(name: str) -> bool:
    """Whether it is an IANA name. Those start with a capital, unlike a machine's own files."""
    try:
        return name[:1].isupper() and len(name) < 64 and bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _known_zone(name: str) -> str:
    if not is_zone(name):
        raise ValueError("must be the IANA name of a time zone, such as Europe/Berlin")
    return name


ZoneName = Annotated[str, AfterValidator(_known_zone)]


Offset = Annotated[int, Field(gt=-86_400, lt=86_400)]
Instant = Annotated[int, Field(ge=-_EVER, le=_EVER)]


class Season(NamedTuple):
    """A time in which a column's clock may have another offset than its zone has."""

    offset: Offset
    start: Instant
    end: Instant

    def holds(self, instants: Floats) -> Flags:
        return (self.start <= instants) & (instants < self.end)


class Clock(Frozen):
    """A time without an offset is on this clock already. One with an offset is moved to it."""

    zone: ZoneName | None = None
    """None where each time stays on the clock that it was written in."""
    open_seasons: list[Season] = Field(default_factory=list, max_length=1000)
    """Those that training did not show. In one, a time with its offset stays as it was written."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_5(cls, fields: Any) -> Any:
        """Until then, such offsets held all the year round."""
        if not isinstance(fields, dict) or not isinstance(fields.get("kept_offsets"), list):
            return fields
        seasons = [(offset, -_EVER, _EVER) for offset in fields["kept_offsets"]]
        return {"zone": fields.get("zone"), "open_seasons": seasons}

    @property
    def label(self) -> str | None:
        """Its zone for people, who would misread the sign of Etc/GMT-1."""
        if self.zone is not None and self.zone.startswith("Etc/GMT"):
            return f"UTC{offset_at(self.zone, 0) // 3600:+03}:00"
        return self.zone

    def read(self, written: Floats, offsets: Floats) -> Floats:
        """Move times, as seconds on their own clocks, to this one. An offset may be NaN."""
        if self.zone is None:
            return written
        instants = written - offsets
        stays = np.isnan(offsets) | self._in_open_season(instants, offsets)
        return np.where(stays, written, instants + offsets_in(self.zone, instants))

    def is_in_doubt(self, written: Floats, offsets: Floats) -> Flags:
        """Find the times of an open season that do not show the clock. UTC never shows it."""
        instants = written - offsets
        if self.zone is None or not (is_open := self._in_open_season(instants)).any():
            return np.zeros(len(written), dtype=np.bool_)
        shows_it = offsets == offsets_in(self.zone, instants)
        shows_it |= self._in_open_season(instants, offsets) & (offsets != 0)
        is_unclear: Flags = is_open & ~shows_it
        return is_unclear

    def _in_open_season(self, instants: Floats, offsets: Floats | None = None) -> Flags:
        """With `offsets`, only a season of the time's own offset counts."""
        found = np.zeros(len(instants), dtype=np.bool_)
        first, last = (
            np.fmin.reduce(instants, initial=_EVER),
            np.fmax.reduce(instants, initial=-_EVER),
        )
        for season in self.open_seasons:
            if season.start <= last and first < season.end:
                found |= season.holds(instants) & (offsets is None or offsets == season.offset)
        return found


@cache
def zones_by_key() -> dict[str, str]:
    """Give the zones of places, and those of one fixed offset, by their names in lower case."""
    areas = "Africa/ America/ Asia/ Atlantic/ Australia/ Europe/ Indian/ Pacific/ Etc/GMT".split()
    names = sorted(name for name in available_timezones() if name.startswith(tuple(areas)))
    return {name.lower(): name for name in names}


@cache
def abbreviations_of(zone: str) -> dict[str, int]:
    """Give its offsets of summer and winter, by their abbreviations in lower case."""
    days = [datetime(2024, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7)]
    return {str(day.tzname()).lower(): offset_at(zone, day.timestamp()) for day in days}


def offset_at(zone: str, instant: float) -> int:
    """Say how many seconds the zone is ahead of UTC at this moment."""
    rules, in_utc = ZoneInfo(zone), _EPOCH + timedelta(seconds=instant)
    offset = rules.fromutc(in_utc.replace(tzinfo=rules)).utcoffset()
    return 0 if offset is None else int(offset.total_seconds())


def offsets_in(zone: str, instants: Floats) -> Floats:
    changes, offsets = offset_changes(zone)
    return offsets[changes.searchsorted(instants, "right")]


@lru_cache(maxsize=64)
def offset_changes(zone: str) -> tuple[Floats, Floats]:
    """Give the moments from 1900 to 2100 at which the offset changes, and the offsets around them.

    There is one more offset than there are moments.
    """
    changes, offsets = [], [offset_at(zone, _FIRST)]
    for after in range(_FIRST, _LAST, _STEP):
        if (offset := offset_at(zone, after)) == offsets[-1]:
            continue
        before = after - _STEP
        while after - before > 1:
            middle = (before + after) // 2
            is_old = offset_at(zone, middle) == offsets[-1]
            before, after = (middle, after) if is_old else (before, middle)
        changes.append(after)
        offsets.append(offset)
    return np.array(changes, np.float64), np.array(offsets, np.float64)
